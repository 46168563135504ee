const MiB = 1024 * 1024;

export const awsLimits = {
  // The SDK has no timeout of its own. All attempts together, and the copied put that may come before them,
  // must end inside the gateway's 30 seconds.
  attemptsMax: 3,
  /** Puts that are left to the SDK after a fault. Only its own successes refill its quota of retries, one each. */
  putsAfterFault: 500,
  connectMsMax: 3000,
  requestMsMax: 5000,
  objectRequestMsMax: 8000,
  /** The SDK's timeout ends with the response's headers; this one covers its body too. */
  objectReadMsMax: 25_000,
  socketsMax: 256,

  /** S3 takes 10,000 parts, so an object may reach 78 GiB. */
  partBytes: 8 * MiB,
  /** Tries of a conditional PUT that S3 answers with 409 because another is in flight. */
  raceAttemptsMax: 4,
  raceWaitMs: 50,

  queueBatchMessagesMax: 10,
  queueDelaySecondsMax: 900,
} as const;
