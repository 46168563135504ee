import { limits } from "@trajectory/core";
import type { FunctionName } from "@trajectory/functions/lambda";
import { Duration } from "aws-cdk-lib";

/** Trimming the log is safe only because nothing runs longer than `jobMsMax`. */
export const timeouts: Record<FunctionName, Duration> = {
  api: Duration.seconds(29),
  project: Duration.minutes(5),
  seal: Duration.minutes(5),
  lifecycle: Duration.millis(limits.jobMsMax),
  worker: Duration.millis(limits.jobMsMax),
  notify: Duration.minutes(1),
  "admin-key": Duration.seconds(30),
};
