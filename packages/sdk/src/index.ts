export {
  type ErrorKind,
  ExactNumber,
  type Json,
  type JsonObject,
  parseJson,
  pollDelayMs,
  stringifyJson,
  TrajectoryError,
} from "@trajectory/core";
export { type EventType, eventTypes, type Head, joinOverflow } from "@trajectory/core/events";
export type { ApprovalRequest, Decision, Verdict } from "./approvals.ts";
export type { AppendLinesOptions, AppendTotals, Placement, Refusal } from "./batches.ts";
export { DSHClient, type NewKey, type NewSession, type SessionFilter } from "./client.ts";
export { ApiError, isTransient } from "./errors.ts";
export type { GuardOptions, GuardVerdict, ProposedCall } from "./guard.ts";
export { sessionPath } from "./paths.ts";
export type { EventFilter, FollowOptions, ListOptions, PeriodFilter, ReadOptions } from "./reading.ts";
export type { Recorder, RecorderOptions } from "./recorder/recorder.ts";
export type { CallOutcome, SearchHit, SearchOptions, SearchProgress } from "./search.ts";
export type { AppendOptions, Session, SessionHandle, SlowOptions } from "./session.ts";
export type { ClientOptions, TokenProvider } from "./settings.ts";
export type * from "./shapes.ts";
export type { Method, Query, RequestOptions } from "./transport.ts";
export type { WaitOptions } from "./waiting.ts";
