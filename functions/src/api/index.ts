/** The HTTP API as a Hono app. */

export { decodeRequest } from "../otlp/protobuf.ts";
export { type App, createApp } from "./app.ts";
export type { AppOptions } from "./options.ts";
export { problemOf, problemReply } from "./problem.ts";
export { toResponse } from "./respond.ts";
