import { asCount, asObject, asString, type JsonObject, stringifyJson } from "@trajectory/core";
import type { ReadEvent } from "@trajectory/core/events";
import { digest, eventIdOf } from "./ids.ts";
import type { ImportedEvent } from "./imported.ts";
import { tokenNames } from "./usage.ts";

/** What the importers worked out about an event, as opposed to what they copied from the log. */
interface Reading {
  type: string;
  /** `kept` for a row that was stored whole, with no meaning read into it. */
  form: "kept" | "inherited" | "mapped";
  tool: string | undefined;
  outcome: JsonObject;
  decision: JsonObject[string];
  usage: JsonObject | undefined;
  model: JsonObject[string];
  /** A hash of the rest of the data. It is missing if the server masked that, or the client had to cut it. */
  content: string | undefined;
}

interface Stored extends Reading {
  timestamp: number;
  erased: boolean;
  /** The next stored event that has usage. */
  nextBilled?: Stored;
}

function readingOf({
  type,
  data = {},
  redacted,
}: Pick<ImportedEvent, "type" | "data"> & { redacted?: string[] }): Reading {
  const { tool, status, ran, files, usage, model, after, keepFrom, source, subagentSessionId, ...content } =
    data;
  const kept = data.record !== undefined && data.events === undefined && data.messages === undefined;
  return {
    type,
    form: kept ? "kept" : data.name === "inherited" ? "inherited" : "mapped",
    tool: asString(tool),
    outcome: { status, ran, files, subagentSessionId },
    decision: data.decision,
    usage: usage ? asObject(usage) : undefined,
    model,
    content: redacted || data.overflow || data.name === "overflow" ? undefined : digest(content),
  };
}

/** Release 0.1.0 named a Codex call of an MCP tool without its server. */
function saysTheSame(stored: Reading, { type, content, tool }: Reading): boolean {
  const gainedServer =
    stored.tool && tool?.startsWith("mcp__") && tool.endsWith(`__${stored.tool.replace(/^_+/, "")}`);
  return (
    stored.type === type && stored.content === content && (stored.tool === tool || gainedServer === true)
  );
}

const totalsOf = (usage: JsonObject | undefined): string =>
  [usage?.input_tokens, usage?.cache_read_tokens, usage?.output_tokens].join();

/**
 * Brings a session that an earlier release imported up to date. That release gave each event the same id, but
 * may have read less into its row. A stored event cannot change, so the difference becomes a further event.
 */
export class Corrections {
  readonly #stored = new Map<string, Stored>();
  /** Stored events since the last one that had usage. */
  #unbilled: Stored[] = [];
  /** The time of the stored event that was asked about last. */
  latestTime: number | undefined;

  /** Takes note of a stored event. They must come in order. */
  remember(event: ReadEvent): void {
    const reading = { timestamp: event.timestamp, erased: event.erased !== undefined, ...readingOf(event) };
    this.#stored.set(event.id, reading);
    if (reading.usage) for (const earlier of this.#unbilled.splice(0)) earlier.nextBilled = reading;
    else this.#unbilled.push(reading);
  }

  /**
   * What to append in place of `event`, which is nothing if the session is up to date. It is undefined if the
   * event is new, or if the log itself says something else than it did, which the server must judge.
   */
  for(event: ImportedEvent): ImportedEvent[] | undefined {
    const stored = this.#stored.get(event.id);
    if (!stored) return undefined;
    const fresh = readingOf(event);
    const { id, type, data = {} } = event;
    const { timestamp } = stored;
    this.latestTime = timestamp;
    const corrections: ImportedEvent[] = [];
    const append = (kind: string, data: JsonObject, type: ImportedEvent["type"] = "custom"): void => {
      corrections.push({ id: eventIdOf(kind, id), type, timestamp, data });
    };

    // A correction of an erased event would bring its content back.
    if (stored.form === "inherited" || stored.erased) return [];
    if (fresh.form === "inherited" && (stored.form === "mapped" || stored.usage)) {
      const { outcome, decision, usage, model } = stored;
      const was = { type: stored.type, status: outcome.status, decision, usage, model };
      append("retraction", { name: "retraction", eventId: id, was });
    } else {
      const comparable = stored.form === "mapped" && stored.content && fresh.content;
      if (comparable && !saysTheSame(stored, fresh)) return undefined;
      if (stored.form === "kept" && fresh.form !== "kept")
        append("mapped", { ...data, record: undefined, usage: undefined, after: id }, type);
      if (type === "tool.result" && stringifyJson(stored.outcome) !== stringifyJson(fresh.outcome)) {
        const { toolCallId = null, subagent } = data;
        const was = asString(stored.outcome.status) ?? "unknown";
        append("corrected", { name: "outcome", toolCallId, ...fresh.outcome, was, subagent });
      }
      const usage = missedUsage(stored, fresh);
      if (usage) append("missed", { name: "usage", usage, model: fresh.model, subagent: data.subagent });
    }
    return corrections.filter((correction) => !this.#stored.has(correction.id));
  }
}

function missedUsage(stored: Stored, { usage }: Reading): JsonObject | undefined {
  if (!usage) return undefined;
  const { nextBilled } = stored;
  if (nextBilled?.usage && totalsOf(nextBilled.usage) === totalsOf(usage)) {
    // These tokens were counted on a later row that repeats them. They are credited to this event instead.
    stored.usage = nextBilled.usage;
    nextBilled.usage = undefined;
  }
  const missed = tokenNames.map((name): [string, number] => [
    name,
    Math.max(0, asCount(usage[name]) - asCount(stored.usage?.[name])),
  ]);
  const hourWrites = asCount(usage.cache_write_1h_tokens) - asCount(stored.usage?.cache_write_1h_tokens);
  if (hourWrites > 0) missed.push(["cache_write_1h_tokens", hourWrites]);
  return missed.some(([, count]) => count > 0) ? Object.fromEntries(missed) : undefined;
}
