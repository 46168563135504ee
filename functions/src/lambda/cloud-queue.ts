import { createTaskQueue } from "@trajectory/aws/sqs";
import { setting, variables } from "./environment.ts";

export const queue = createTaskQueue((name) => setting(variables.queue(name)));
