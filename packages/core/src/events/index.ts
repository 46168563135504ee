/** Events, the records that store them, and the hash chain. */

export { parseBatch } from "./batch.ts";
export { chainHash, erasedDigest, genesisHash } from "./chain.ts";
export { orderOf, stubOf } from "./erasure.ts";
export {
  type Access,
  type EventType,
  eventIdPattern,
  eventTypes,
  type Head,
  type NewEvent,
  type ReadEvent,
  type RecordedEvent,
  serverFields,
  sessionIdPattern,
  trailId,
} from "./event.ts";
export {
  actorSchema,
  anyObjectSchema,
  eventIdSchema,
  eventTypeSchema,
  expectedSeqSchema,
  explainIssues,
  nameSchema,
  newEventSchema,
  sessionIdSchema,
} from "./event-schema.ts";
export { type IncomingEvent, tooDeep } from "./incoming.ts";
export { joinOverflow, splitOverflow } from "./overflow.ts";
export { inPeriod, type Period, parsePeriod, type TypedPeriod } from "./period.ts";
export { acknowledges } from "./receipts.ts";
export { LogRecord, type MarkedRecord, markedJson, splitRecords } from "./record.ts";
export { deciderOf, denialText, isProposal, ruleActions, rulingOf } from "./ruling.ts";
export { Line, type Restore, type SeqRange } from "./timeline.ts";
export { parseTimestamp } from "./timestamp.ts";
