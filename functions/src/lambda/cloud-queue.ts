import { createTaskQueue } from "../../../packages/aws/src/task-queue.ts";
import { setting, variables } from "./environment.ts";

export const queue = createTaskQueue((name) => setting(variables.queue(name)));
