import { createParameterReader } from "@trajectory/aws/ssm";
import { createWebhookHandler } from "../tasks/webhooks.ts";
import { setting, variables } from "./environment.ts";
import { createQueueHandler } from "./queue-handler.ts";

const readParameter = createParameterReader();

export const handler = createQueueHandler("notify", (runtime) =>
  createWebhookHandler(runtime, {
    url: setting(variables.url),
    allowsHttp: false,
    // The stack has turned every `env:` into an `ssm:`.
    lookUp: ({ name }) => readParameter(name),
  }),
);
