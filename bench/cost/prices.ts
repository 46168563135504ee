import type { Usage } from "./meter.ts";

const million = 1e6;
const gigabyte = 2 ** 30;

/** US dollars in us-east-1, with no free tier. */
export const prices = {
  writeUnit: 0.625 / million,
  readUnit: 0.125 / million,
  /** Storage and point-in-time recovery. */
  tableByteMonth: (0.25 + 0.2) / gigabyte,
  s3ByteMonth: 0.023 / gigabyte,
  s3Put: 0.005 / 1000,
  s3Get: 0.0004 / 1000,
  gatewayRequest: 1 / million,
  invocation: 0.2 / million,
  gigabyteSecond: 0.0000133334,
  logByte: 0.5 / gigabyte,
  signature: 0.15 / 10_000,
  keyMonth: 1,
  sqsRequest: 0.4 / million,
  scheduledInvocation: 1 / million,
  alarmMonth: 0.1,
};

/** What a loopback run cannot show, and so has to be assumed. Calls are taken to be made one after another. */
export const assumed = {
  dynamodbCallMs: 6,
  s3CallMs: 25,
  functionGigabytes: 1,
  /** Lambda's own lines for each invocation. */
  platformLogBytes: 300,
};

/** What one function did. */
export interface Spending {
  usage: Usage;
  invocations: number;
  /** Measured here, emulators included. */
  ms: number;
}

export function dollarsFor({ usage, invocations, ms }: Spending): number {
  const billedMs =
    ms + usage.dynamodbCalls * assumed.dynamodbCallMs + (usage.s3Puts + usage.s3Gets) * assumed.s3CallMs;
  // A message is sent, received and deleted.
  const sqsRequests = usage.sqsMessages * 3;
  return (
    (usage.logWriteUnits + usage.trimWriteUnits + usage.rowWriteUnits) * prices.writeUnit +
    usage.readUnits * prices.readUnit +
    usage.s3Puts * prices.s3Put +
    usage.s3Gets * prices.s3Get +
    sqsRequests * prices.sqsRequest +
    usage.signatures * prices.signature +
    (usage.logBytes + invocations * assumed.platformLogBytes) * prices.logByte +
    invocations * prices.invocation +
    (billedMs / 1000) * assumed.functionGigabytes * prices.gigabyteSecond
  );
}
