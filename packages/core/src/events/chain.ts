import { hash } from "node:crypto";

/** `hash(0)`. */
export const genesisHash = "0".repeat(64);

const pair = Buffer.alloc(64);

/** `hash(n)` from `hash(n-1)` and record n's bytes, without the newline. Hashes are lowercase hex. */
export function chainHash(previous: string, record: Uint8Array): string {
  // Digests as strings spare a Buffer for each, which is most of the cost on short records.
  pair.write(previous, 0, "hex");
  pair.write(hash("sha256", record, "binary"), 32, "binary");
  return hash("sha256", pair, "hex");
}
