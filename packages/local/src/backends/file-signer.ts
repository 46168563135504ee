import { createPrivateKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { TrajectoryError } from "@trajectory/core";
import type { Signer } from "@trajectory/core/ports";
import { type FileWriter, readOrCreate } from "./files.ts";

/** Signs with the Ed25519 key in a PEM file, which it makes on first use, readable by its owner alone. */
export async function openFileSigner(writer: FileWriter, path: string): Promise<Signer> {
  const pem = await readOrCreate(writer, path, () =>
    generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }),
  );
  const key = parseKey(pem);
  if (key?.asymmetricKeyType !== "ed25519") {
    const message = `${path} is not an Ed25519 private key in PEM form; restore it from a backup.`;
    throw new TrajectoryError("corrupt", "invalid_signing_key", message);
  }
  const publicKey = Buffer.from(key.export({ format: "jwk" }).x ?? "", "base64url");
  return { publicKey: async () => publicKey, sign: async (message) => sign(null, message, key) };
}

function parseKey(pem: Buffer): KeyObject | undefined {
  try {
    return createPrivateKey(pem);
  } catch {
    return undefined;
  }
}
