import { createJobHandler } from "./job-handler.ts";
import { createQueueHandler } from "./queue-handler.ts";

export const handler = createQueueHandler("seal", createJobHandler);
