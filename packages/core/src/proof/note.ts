import { createPublicKey, hash, verify } from "node:crypto";
import { TrajectoryError } from "../base/errors.ts";
import type { Signer } from "../ports/effects.ts";

// Signed notes and verifier keys as in https://c2sp.org/signed-note, with Ed25519 only.

const ed25519 = 0x01;
const keyIdBytes = 4;
const keyPattern = /^([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})$/i;
const signaturePattern = /^— ([^\s+]+) ([A-Za-z0-9+/]+={0,2})$/;

export class VerifierKey {
  readonly id: Buffer;

  constructor(
    readonly name: string,
    /** The 32 raw bytes. */
    readonly publicKey: Uint8Array,
  ) {
    const named = Buffer.concat([Buffer.from(`${name}\n`), Buffer.of(ed25519), publicKey]);
    this.id = hash("sha256", named, "buffer").subarray(0, keyIdBytes);
  }

  static parse(text: string): VerifierKey {
    const [, name = "", id = "", encoded = ""] = keyPattern.exec(text.trim()) ?? [];
    const bytes = Buffer.from(encoded, "base64");
    if (bytes[0] !== ed25519) throw invalidKey("it is not of the form NAME+KEYID+BASE64 for Ed25519");
    const key = new VerifierKey(name, bytes.subarray(1));
    if (key.id.toString("hex") !== id.toLowerCase())
      throw invalidKey("its parts do not belong together, so it was probably miscopied");
    return key;
  }

  /** The name and the key id, which tell keys apart in a message. */
  get label(): string {
    return `${this.name}+${this.id.toString("hex")}`;
  }

  toString(): string {
    return `${this.label}+${Buffer.concat([Buffer.of(ed25519), this.publicKey]).toString("base64")}`;
  }

  verifies(text: string, signature: Uint8Array): boolean {
    const jwk = { kty: "OKP", crv: "Ed25519", x: Buffer.from(this.publicKey).toString("base64url") };
    return verify(null, Buffer.from(text), createPublicKey({ key: jwk, format: "jwk" }), signature);
  }
}

function invalidKey(reason: string): TrajectoryError {
  return new TrajectoryError(
    "invalid",
    "invalid_verifier_key",
    `That is not a verifier key: ${reason}. Give the whole line that \`trajectory ledger key\` prints.`,
  );
}

/** `text` ends in a newline, and `key` is the signer's. */
export async function signNote(text: string, key: VerifierKey, signer: Signer): Promise<string> {
  const signature = Buffer.concat([key.id, await signer.sign(Buffer.from(text))]);
  return `${text}\n— ${key.name} ${signature.toString("base64")}\n`;
}

/** `problem` ends a sentence that starts with what the note is, such as "The checkpoint". */
export type Opened<T> = T | { problem: string };

/** The text of a note that `key` signed. Signatures by other keys, such as witnesses', are passed over. */
export function openNote(note: string, key: VerifierKey): Opened<{ text: string }> {
  const blank = note.lastIndexOf("\n\n");
  if (blank < 0 || !note.endsWith("\n")) return { problem: "is not a signed note" };
  const text = note.slice(0, blank + 1);
  for (const line of note.slice(blank + 2, -1).split("\n")) {
    const [, name, encoded] = signaturePattern.exec(line) ?? [];
    if (!encoded) return { problem: "has a malformed signature line" };
    const bytes = Buffer.from(encoded, "base64");
    if (name !== key.name || !key.id.equals(bytes.subarray(0, keyIdBytes))) continue;
    return key.verifies(text, bytes.subarray(keyIdBytes))
      ? { text }
      : { problem: "does not match its signature: it was changed, or signed with another key" };
  }
  return { problem: `is signed with another key, not with ${key.label}` };
}
