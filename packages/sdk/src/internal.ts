/** What the command shares with the SDK. None of it is published. */

export { backoffMs, pause } from "./backoff.ts";
export type { Placement, Refusal } from "./batches.ts";
export { ApiError, type HttpAnswer, isDamage, isFromProxy, isTransient } from "./errors.ts";
export {
  guardCall,
  guardOverheadMs,
  type NamedCall,
  postProposal,
  type Requester,
  requesterOf,
  uncheckedText,
} from "./guard.ts";
export { sessionPath } from "./paths.ts";
export { lingerMsDefault } from "./recorder/recorder.ts";
export { defaultUrl, resolveBaseUrl } from "./settings.ts";
export type { SessionInfo } from "./shapes.ts";
export { gzipBytesMin, type SendHttp, Transport } from "./transport.ts";
