import { awsLimits } from "./limits.ts";

/** Where a service is, and who calls it. In Lambda the SDK finds all of this in the environment. */
export interface Connection {
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

/** The settings that every AWS client is made with. */
export function clientSettings(connection: Connection, requestMsMax: number = awsLimits.requestMsMax) {
  const agent = { keepAlive: true, maxSockets: awsLimits.socketsMax };
  return {
    ...connection,
    // The `auto` mode, which a profile can select, asks the instance metadata service.
    defaultsMode: "standard" as const,
    maxAttempts: awsLimits.attemptsMax,
    // The SDK's own first runs a regular expression over the text, which takes longer than decoding it.
    base64Decoder: (text: string): Uint8Array => Buffer.from(text, "base64"),
    requestHandler: {
      connectionTimeout: awsLimits.connectMsMax,
      requestTimeout: requestMsMax,
      throwOnRequestTimeout: true,
      httpAgent: agent,
      httpsAgent: agent,
    },
  };
}
