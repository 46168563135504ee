import { hash } from "node:crypto";

/** `hash(0)`. */
export const genesisHash = "0".repeat(64);

const lastHeaderMember = Buffer.from(',"receivedAt":');
const stubMark = Buffer.from(',"erased":{"sha256":"');
const comma = 0x2c;

/**
 * If the line is a stub, the digest of the record that it replaces. A stub says so directly after `receivedAt`, where
 * a record has `actor`. Nothing before that can hold a quote, so a client's data cannot pose as a stub.
 */
export function erasedDigest(line: Buffer): string | undefined {
  const at = line.indexOf(comma, line.indexOf(lastHeaderMember) + 1);
  // The first letter of the member's name rules out a record, and costs less than comparing.
  if (line[at + 2] !== stubMark[2] || !line.subarray(at, at + stubMark.length).equals(stubMark))
    return undefined;
  const start = at + stubMark.length;
  return /^([0-9a-f]{64})"$/.exec(line.toString("latin1", start, start + 65))?.[1];
}

/** What a line adds to the chain: its own SHA-256 or, for a stub, that of the record which it replaces. */
export function recordDigest(line: Buffer): string {
  return erasedDigest(line) ?? hash("sha256", line, "hex");
}

/**
 * `hash(n)` from `hash(n-1)` and record n's bytes, without the newline. Hashes are lowercase hex. Any stub that names
 * the right digest gives the same hash, so a verifier must also find each stub in the ledger.
 */
export function chainHash(previous: string, record: Uint8Array): string {
  const line = Buffer.isBuffer(record) ? record : Buffer.from(record);
  return hash("sha256", Buffer.from(previous + recordDigest(line), "hex"), "hex");
}
