/** The HTTP API as a Hono app. */

export { decodeRequest } from "../otlp/protobuf.ts";
export { type App, createApp } from "./app.ts";
export { toResponse } from "./exchange.ts";
export type { AppOptions } from "./options.ts";
export { problemOf, problemReply } from "./problem.ts";
