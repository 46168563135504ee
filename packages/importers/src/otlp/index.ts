/** Turns OpenTelemetry spans and logs into events. */

export { invalidOtlp } from "./attributes.ts";
export { otlpLimits } from "./limits.ts";
export { logEvents } from "./log-events.ts";
export { type MappedEvent, projectOf } from "./mapped.ts";
export { type Read, readLogs, readSpans } from "./request.ts";
export { SavedOtlp } from "./saved.ts";
export { readTraces, spanEvents } from "./span-events.ts";
export { type Note, type Outline, Trace } from "./trace.ts";
