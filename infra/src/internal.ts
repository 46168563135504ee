/** The stack as this repository deploys it. Only index.ts is published. */

export { createCdkApp, type Outputs } from "./app.ts";
export { Athena } from "./athena.ts";
export { nextSteps } from "./next-steps.ts";
export { webhookWarnings } from "./webhooks.ts";
