import { type AwsRequest, type Call, jsonCall } from "./call.ts";

/** Parameter Store, in which every parameter is a SecureString. */
export function ssmCall(request: AwsRequest, parameters: Map<string, string>): Call {
  const { operation, input } = jsonCall(request);
  const resource = `arn:aws::partition:ssm:aws::region:aws::accountid:parameter${input.Name}`;
  return {
    needs: [{ action: `ssm:${operation}`, resource }],
    async perform() {
      if (!parameters.has(input.Name)) return { status: 400, body: '{"__type":"ParameterNotFound"}' };
      const Value = input.WithDecryption ? parameters.get(input.Name) : "ciphertext";
      return { body: JSON.stringify({ Parameter: { Value } }) };
    },
  };
}
