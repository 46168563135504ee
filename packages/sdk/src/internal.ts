/** What the command shares with the SDK. None of it is published. */

export { backoffMs } from "./backoff.ts";
export type { Placement, Refusal } from "./batches.ts";
export { ApiError } from "./errors.ts";
export { sessionPath } from "./paths.ts";
export { lingerMsDefault } from "./recorder/recorder.ts";
export { defaultUrl, resolveBaseUrl } from "./settings.ts";
export type { SessionInfo } from "./shapes.ts";
export { gzipBytesMin } from "./transport.ts";
