import type { TableName } from "@trajectory/aws";
import type { BucketName, QueueName } from "@trajectory/core/ports";

// What the stack and the functions must agree on.

/** Each has an entry point of its name in this folder, and a bundle under dist/functions. */
export const functionNames = [
  "api",
  "project",
  "seal",
  "lifecycle",
  "worker",
  "notify",
  "admin-key",
] as const;

export type FunctionName = (typeof functionNames)[number];

/** The environment variables that name a function's resources. */
export const variables = {
  table: (name: TableName) => `TRAJECTORY_${name.toUpperCase()}_TABLE`,
  bucket: (name: BucketName) => `TRAJECTORY_${name.toUpperCase()}_BUCKET`,
  queue: (name: QueueName) => `TRAJECTORY_${name.toUpperCase()}_QUEUE`,
  signingKey: "TRAJECTORY_SIGNING_KEY",
  /** The service's address, for the notify function's links. */
  url: "TRAJECTORY_URL",
} as const;

/** The stack puts the resolved config beside each bundle, because a function's environment holds only 4 KB. */
export const configFileName = "config.json";

/** The `kind` of the task that a schedule sends. Its `job` names what is due. */
export const scheduleTaskKind = "schedule";

export function setting(variable: string): string {
  const value = process.env[variable];
  if (!value)
    throw new TypeError(`${variable} is not set. Deploy this function with Trajectory's construct.`);
  return value;
}
