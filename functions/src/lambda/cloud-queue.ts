import type { Connection } from "@trajectory/aws";
import { createTaskQueue, type SqsTaskQueue } from "@trajectory/aws/sqs";
import { setting, variables } from "./environment.ts";

export const createCloudQueue = (connection?: Connection): SqsTaskQueue =>
  createTaskQueue((name) => setting(variables.queue(name)), connection);
