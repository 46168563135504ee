import { createQueueHandler } from "./queue-handler.ts";

export const handler = createQueueHandler("seal");
