import { hash } from "node:crypto";

/** `hash(0)`. */
export const genesisHash = "0".repeat(64);

/** `hash(n)` from `hash(n-1)` and record n's bytes, without the newline. Hashes are lowercase hex. */
export function chainHash(previous: string, record: Uint8Array): string {
  return hash("sha256", Buffer.from(previous + hash("sha256", record, "hex"), "hex"), "hex");
}
