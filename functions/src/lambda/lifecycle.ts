import { createJobHandler } from "./job-handler.ts";
import { createQueueHandler } from "./queue-handler.ts";

export const handler = createQueueHandler("lifecycle", createJobHandler);
