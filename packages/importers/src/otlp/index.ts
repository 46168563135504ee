/** Turns OpenTelemetry spans and logs into events. */

export { invalidOtlp } from "./attributes.ts";
export { Conversation, type ConversationEntry, storedEnd } from "./conversation.ts";
export { logEvents } from "./log-events.ts";
export { type MappedEvent, projectOf } from "./mapped.ts";
export { readTraces } from "./reading.ts";
export { type Read, readLogs, readSpans, type Span } from "./request.ts";
export { SavedOtlp } from "./saved.ts";
export { SessionSpans, spansBySession } from "./span-events.ts";
export type { SpanDecision } from "./span-summary.ts";
export { storedEventOf } from "./stored-events.ts";
export { Trace } from "./trace.ts";
