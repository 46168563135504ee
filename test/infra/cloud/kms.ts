import { generateKeyPairSync, sign } from "node:crypto";
import { type AwsRequest, type Call, jsonCall } from "./call.ts";

/** One Ed25519 key, with the limits that KMS documents for it. moto has no such keys. */
export function openKms(): (request: AwsRequest) => Call {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  return (request) => {
    const { operation, input } = jsonCall(request);
    return {
      needs: [{ action: `kms:${operation}`, resource: input.KeyId }],
      async perform() {
        if (operation === "GetPublicKey")
          return {
            body: JSON.stringify({
              PublicKey: publicKey.export({ type: "spki", format: "der" }).toString("base64"),
            }),
          };
        const message = Buffer.from(input.Message, "base64");
        if (
          input.SigningAlgorithm !== "ED25519_SHA_512" ||
          input.MessageType !== "RAW" ||
          message.length > 4096
        )
          return { status: 400, body: JSON.stringify({ __type: "ValidationException" }) };
        return { body: JSON.stringify({ Signature: sign(null, message, privateKey).toString("base64") }) };
      },
    };
  };
}
