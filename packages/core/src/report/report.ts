import { asObject, isObject } from "../base/json/value.ts";
import type { ReportConfig } from "../config/report.ts";
import type { MarkedRecord } from "../events/record.ts";
import { contentText } from "../session/content.ts";
import type { Channel, Tokens } from "../session/tally.ts";
import {
  addUsage,
  callChannel,
  channelOf,
  countEvent,
  emptyTally,
  emptyTokens,
  tokenChannel,
  totalsOf,
} from "../session/tally.ts";
import { Audit, type AuditSink } from "./audit.ts";
import { Detail } from "./detail.ts";
import { excerpt, optionalExcerpt, placeOf } from "./facts.ts";
import type { ApprovalRow, CallRow, ErrorRow, FailureRow, FileRow } from "./rows.ts";
import type { FileSummary, Report, ToolSummary } from "./schema.ts";

/** The audit report of a session, from all of its records in order. */
export async function buildReport(
  sessionId: string,
  blocks: AsyncIterable<MarkedRecord[]>,
  config: ReportConfig,
): Promise<Report> {
  const summary = new Summary(sessionId);
  const audit = new Audit(sessionId, config, summary);
  for await (const block of blocks) {
    for (const marked of block) {
      audit.add(marked);
      if (!marked.inherited) summary.event(marked);
    }
  }
  audit.finish();
  return summary.report();
}

const perChannel = <T>(make: () => T): Record<Channel, T> => ({ main: make(), logs: make() });

function fuller<T extends { total: number }>({ main, logs }: Record<Channel, T>): T {
  return logs.total > main.total ? logs : main;
}

function entry<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

const byKey = <Value>(map: Map<string, Value>): Value[] =>
  [...map.keys()].sort().map((key) => map.get(key) as Value);

class Summary implements AuditSink {
  readonly #tally = emptyTally();
  readonly #decisions = { verified: 0, claimed: 0, by_rule: 0, pending: 0 };
  readonly #approvals = new Detail<ApprovalRow>();
  readonly #effectUnknown = new Detail<CallRow>();
  readonly #unapproved = new Detail<CallRow>();
  readonly #failures = perChannel(() => new Detail<FailureRow>());
  readonly #errors = perChannel(() => new Detail<ErrorRow>());
  readonly #models = perChannel(() => new Map<string | null, Tokens>());
  readonly #files = new Map<string, FileSummary>();
  readonly #tools = new Map<string, ToolSummary>();
  readonly #filesDespiteDenial = new Set<string>();
  #callsDespiteDenial = 0;

  constructor(private readonly sessionId: string) {}

  event(marked: MarkedRecord): void {
    const { event } = marked.record;
    const { data } = event;
    countEvent(this.#tally, event);
    if (isObject(data.usage)) {
      addUsage(entry(this.#models[channelOf(data)], optionalExcerpt(data.model), emptyTokens), data.usage);
    }
    if (event.type !== "error.occurred") return;
    this.#errors[channelOf(data)].add({
      ...placeOf(this.sessionId, marked),
      code: optionalExcerpt(data.code),
      message: excerpt(contentText(data.message ?? asObject(data.error).message ?? data)),
    });
  }

  approval(row: ApprovalRow): void {
    this.#approvals.add(row);
    if (row.source === null) this.#decisions.pending++;
    else this.#decisions[row.verified ? "verified" : "claimed"]++;
    if (row.source === "rule") this.#decisions.by_rule++;
  }

  failure(row: FailureRow, channel: Channel): void {
    this.#failures[channel].add(row);
  }

  file({ path, effect, approval, ran_despite_denial }: FileRow): void {
    const file = entry(this.#files, path, () => ({
      path,
      modified: 0,
      failed: 0,
      unknown: 0,
      unapproved: 0,
    }));
    file[effect]++;
    if (effect === "modified" && approval !== "allowed") file.unapproved++;
    if (ran_despite_denial) this.#filesDespiteDenial.add(path);
  }

  call(row: CallRow): void {
    const { kind, status, approval } = row;
    const unresolved = status !== "error" && (status !== "success" || row.paths.length === 0);
    if (kind === "shell" || (kind === "write" && unresolved)) this.#effectUnknown.add(row);
    if (row.ran_despite_denial) this.#callsDespiteDenial++;
    if (row.ran_despite_denial || (kind !== "other" && (approval === "none" || approval === "pending"))) {
      this.#unapproved.add(row);
    }
    if (row.counted) this.#time(row);
  }

  #time({ tool: name, status, duration_ms: ms }: CallRow): void {
    const tool = entry(this.#tools, name, () => {
      return { tool: name, calls: 0, failures: 0, timed: 0, total_ms: 0, mean_ms: null, max_ms: null };
    });
    tool.calls++;
    if (status === "error") tool.failures++;
    if (ms === null) return;
    tool.timed++;
    tool.total_ms += ms;
    tool.mean_ms = Math.round(tool.total_ms / tool.timed);
    tool.max_ms = Math.max(tool.max_ms ?? 0, ms);
  }

  report(): Report {
    const { errors, input_tokens, cache_read_tokens, output_tokens, ...counts } = totalsOf(this.#tally);
    const files = byKey(this.#files);
    const failures = this.#failures[callChannel(this.#tally)];
    const errorEvents = fuller(this.#errors);
    return {
      session_id: this.sessionId,
      ...counts,
      files_modified: files.filter(({ modified }) => modified > 0).map(({ path }) => path),
      errors,
      input_tokens,
      cache_read_tokens,
      output_tokens,
      ran_despite_denial: [...this.#filesDespiteDenial].sort(),
      calls_despite_denial: this.#callsDespiteDenial,
      decisions: this.#decisions,
      approvals: this.#approvals.rows(),
      files,
      effect_unknown: this.#effectUnknown.rows(),
      unapproved_calls: this.#unapproved.rows(),
      failures: failures.rows(),
      error_events: errorEvents.rows(),
      tools: byKey(this.#tools),
      models: Array.from(this.#models[tokenChannel(this.#tally)], ([model, tokens]) => ({
        model,
        ...tokens,
      })),
      omitted: {
        approvals: this.#approvals.omitted,
        effect_unknown: this.#effectUnknown.omitted,
        unapproved_calls: this.#unapproved.omitted,
        failures: failures.omitted,
        error_events: errorEvents.omitted,
      },
    };
  }
}
