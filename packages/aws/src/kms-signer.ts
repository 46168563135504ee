import { createPublicKey } from "node:crypto";
import { GetPublicKeyCommand, KMSClient, SignCommand } from "@aws-sdk/client-kms";
import type { Signer } from "@trajectory/core/ports";
import { type Connection, clientSettings, stoppable } from "./connection.ts";
import { failAs } from "./faults.ts";

const fail = failAs("KMS");

export function createKmsSigner(KeyId: string, connection: Connection = {}): Signer {
  const client = stoppable(new KMSClient(clientSettings(connection)), connection);
  let publicKey: Uint8Array | undefined;

  async function fetchPublicKey(): Promise<Uint8Array> {
    const { PublicKey } = await client.send(new GetPublicKeyCommand({ KeyId })).catch(fail);
    const key = createPublicKey({ key: Buffer.from(PublicKey ?? []), format: "der", type: "spki" });
    return Buffer.from(key.export({ format: "jwk" }).x ?? "", "base64url");
  }

  return {
    async publicKey() {
      publicKey ??= await fetchPublicKey();
      return publicKey;
    },

    async sign(Message) {
      // KMS's other Ed25519 algorithm signs a digest, and ordinary verifiers refuse its signatures.
      const command = new SignCommand({
        KeyId,
        Message,
        MessageType: "RAW",
        SigningAlgorithm: "ED25519_SHA_512",
      });
      const { Signature } = await client.send(command).catch(fail);
      return Signature ?? fail(new Error("The answer holds no signature."));
    },
  };
}
