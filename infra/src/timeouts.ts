import { Duration } from "aws-cdk-lib";
import type { FunctionName } from "../../functions/src/lambda/environment.ts";
import { limits } from "../../packages/core/src/limits.ts";

/** Trimming the log is safe only because nothing runs longer than `jobMsMax`. */
export const timeouts: Record<FunctionName, Duration> = {
  api: Duration.seconds(29),
  project: Duration.minutes(5),
  seal: Duration.minutes(5),
  lifecycle: Duration.millis(limits.jobMsMax),
  worker: Duration.millis(limits.jobMsMax),
  "admin-key": Duration.seconds(30),
};
