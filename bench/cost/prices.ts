import { dayMs } from "@trajectory/core";

export const monthMs = 30 * dayMs;

/** What AWS would bill for some storage calls. */
export const noUsage = {
  logWriteUnits: 0,
  trimWriteUnits: 0,
  rowWriteUnits: 0,
  readUnits: 0,
  dynamodbCalls: 0,
  /** PUT and LIST, which cost the same. */
  s3Puts: 0,
  s3Gets: 0,
  sqsMessages: 0,
  signatures: 0,
  logBytes: 0,
  /** How long the function would wait for DynamoDB and S3. DynamoDB calls that are under way together share their wait. */
  waitMs: 0,
};

export type Usage = typeof noUsage;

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

/** What a loopback run cannot show, and so has to be assumed. */
export const assumed = {
  dynamodbCallMs: 6,
  s3CallMs: 25,
  functionGigabytes: 1,
};

/** What one function did. */
export interface Spending {
  usage: Usage;
  invocations: number;
  /** Measured here, emulators included. */
  ms: number;
}

export function dollarsFor({ usage, invocations, ms }: Spending): number {
  const billedMs = ms + usage.waitMs;
  // A message is sent, received and deleted.
  const sqsRequests = usage.sqsMessages * 3;
  return (
    (usage.logWriteUnits + usage.trimWriteUnits + usage.rowWriteUnits) * prices.writeUnit +
    usage.readUnits * prices.readUnit +
    usage.s3Puts * prices.s3Put +
    usage.s3Gets * prices.s3Get +
    sqsRequests * prices.sqsRequest +
    usage.signatures * prices.signature +
    // The stack sets Lambda's own log level to WARN, so Lambda adds no lines about an invocation.
    usage.logBytes * prices.logByte +
    invocations * prices.invocation +
    (billedMs / 1000) * assumed.functionGigabytes * prices.gigabyteSecond
  );
}
