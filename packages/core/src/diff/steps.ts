/** Which events of two sessions are steps, and how far those are the same. */
import { type JsonObject, sameJson, stringifyJson } from "../base/index.ts";
import type { LogRecord, RecordedEvent } from "../events/index.ts";
import { customKindOf, inTelemetryOrder, isFromTelemetry, linkOf, outcomeWordOf } from "../session/index.ts";

/** How many events are held at once, to put telemetry in order or to compare parallel calls. */
const lookAheadMax = 10_000;

const structuralTypes = new Set(["session.created", "session.forked", "session.restored"]);

/** Importers keep source rows, spans and usage in `custom` events. They hold ids and times, and are no steps. */
export function isStep(event: RecordedEvent): boolean {
  const { type, data } = event;
  if (type !== "custom") return !structuralTypes.has(type);
  const kind = customKindOf(event);
  if (kind) return kind !== "retraction" && kind !== "inherited";
  return !(data.record ?? data.span ?? data.attributes ?? data.usage) && !isFromTelemetry(event);
}

/** Two runs of one task differ in these even where they do the same. */
const incidental = new Set([
  ...[
    "toolCallId",
    "approvalId",
    "callId",
    "parentCallId",
    "subagentSessionId",
    "before",
    "after",
    "keepFrom",
  ],
  ...["duration_ms", "usage", "span", "attributes", "status", "decision"],
]);

interface ComparedStep {
  event: RecordedEvent;
  /** JSON of what it did. That of a result or a decision includes that of its call or request. */
  substance: string;
  /** Steps with the same number belong to calls that were under way together, and may come in any order. */
  batch: number;
}

function substanceOf(event: RecordedEvent): JsonObject {
  const { type, data } = event;
  const kept = Object.entries(data).filter(([name]) => !incidental.has(name));
  const outcome = outcomeWordOf(event);
  const word = outcome === undefined || outcome === "unknown" ? (data.status ?? data.decision) : outcome;
  // Two erased events are known to be the same only if one is a copy of the other.
  return { type, word, data: Object.fromEntries(kept), erased: event.erased?.sha256 };
}

type Blocks = AsyncIterable<Pick<LogRecord, "event">[]>;

async function* inOrder(line: Blocks): AsyncGenerator<RecordedEvent> {
  const held: RecordedEvent[] = [];
  for await (const block of line) {
    for (const { event } of block) held.push(event);
    if (held.length >= lookAheadMax || !held.some(isFromTelemetry)) yield* inTelemetryOrder(held.splice(0));
  }
  yield* inTelemetryOrder(held);
}

export async function* stepsOf(line: Blocks): AsyncGenerator<ComparedStep, undefined> {
  const open = new Map<string, JsonObject>();
  let batch = 0;
  let inBatch = false;
  for await (const event of inOrder(line)) {
    const link = linkOf(event);
    // Spans give the calls of one response one after another, so only the next model call ends their batch.
    if (!link && (isStep(event) || event.data.usage !== undefined)) inBatch = false;
    if (!isStep(event)) continue;
    if (!inBatch) batch++;
    const own = substanceOf(event);
    const substance = stringifyJson([own, link && open.get(link.id)]);
    if (link?.role === "call" || link?.role === "request") {
      if (open.size < lookAheadMax) open.set(link.id, own);
    } else if (link) open.delete(link.id);
    inBatch = link !== undefined && (open.size > 0 || isFromTelemetry(event));
    yield { event, substance, batch };
  }
}

/** One session's steps, with those that have been read ahead. */
class StepQueue {
  readonly #ahead: ComparedStep[] = [];

  constructor(private readonly steps: AsyncGenerator<ComparedStep, undefined>) {}

  async peek(position = 0): Promise<ComparedStep | undefined> {
    if (position === this.#ahead.length) {
      const { value } = await this.steps.next();
      if (value) this.#ahead.push(value);
    }
    return this.#ahead[position];
  }

  async restOfBatch(): Promise<ComparedStep[]> {
    const batch = (await this.peek())?.batch;
    let count = 1;
    while (count < lookAheadMax && (await this.peek(count))?.batch === batch) count++;
    return this.#ahead.slice(0, count);
  }

  take(count: number): ComparedStep[] {
    return this.#ahead.splice(0, count);
  }
}

function sameInAnyOrder(left: ComparedStep[], right: ComparedStep[]): boolean {
  const texts = (steps: ComparedStep[]): string[] => steps.map(({ substance }) => substance).sort();
  const others = texts(right);
  return left.length === right.length && texts(left).every((text, at) => sameJson(text, others[at] ?? ""));
}

/** How many steps come next on both sides and are the same. */
async function sameNext(left: StepQueue, right: StepQueue): Promise<number> {
  const [one, other] = [await left.peek(), await right.peek()];
  if (!one || !other) return 0;
  if (sameJson(one.substance, other.substance)) return 1;
  const batch = await left.restOfBatch();
  return sameInAnyOrder(batch, await right.restOfBatch()) ? batch.length : 0;
}

interface SharedStart {
  count: number;
  /** The last shared step, as the first session recorded it. */
  last: RecordedEvent | undefined;
  /** The highest seq among the shared steps of each session. */
  throughSeqs: [number, number];
}

export async function sharedStart(
  left: AsyncGenerator<ComparedStep, undefined>,
  right: AsyncGenerator<ComparedStep, undefined>,
): Promise<SharedStart> {
  const shared: SharedStart = { count: 0, last: undefined, throughSeqs: [0, 0] };
  const queues = [new StepQueue(left), new StepQueue(right)] as const;
  try {
    for (let count = await sameNext(...queues); count > 0; count = await sameNext(...queues)) {
      shared.count += count;
      for (const side of [1, 0] as const) {
        for (const { event } of queues[side].take(count)) {
          shared.throughSeqs[side] = Math.max(shared.throughSeqs[side], event.seq);
          shared.last = event;
        }
      }
    }
  } finally {
    await Promise.all([left.return(undefined), right.return(undefined)]);
  }
  return shared;
}
