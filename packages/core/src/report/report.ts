import { asObject, asString } from "../base/json/value.ts";
import type { PricesConfig } from "../config/prices.ts";
import { costOf, sessionCost } from "../cost/cost.ts";
import type { MarkedRecord } from "../events/record.ts";
import { contentText, detached, excerpt, optionalExcerpt } from "../session/content.ts";
import { TokensByModel } from "../session/models.ts";
import { hasUnknownEffect, isUnapproved, type Judgement } from "../session/rules.ts";
import { callChannel, countEvent, emptyTally, tokenChannel, totalsOf } from "../session/tally.ts";
import { type Channel, channelOf, customKindOf } from "../session/vocabulary/words.ts";
import { Audit, type AuditSettings, type AuditSink, placeOf } from "./audit.ts";
import { GuardSummary } from "./guard-summary.ts";
import { RowList } from "./row-list.ts";
import type { ApprovalRow, CallRow, ErrorRow, FailureRow, FileRow } from "./rows.ts";
import type { FileSummary, Report, ToolSummary } from "./schema.ts";
import { UnjudgedCounter } from "./unjudged.ts";

/** The audit report of a session, from all of its records in order. */
export async function buildReport(
  sessionId: string,
  blocks: AsyncIterable<MarkedRecord[]>,
  settings: AuditSettings,
  prices: PricesConfig = {},
): Promise<Report> {
  const builder = new ReportBuilder(sessionId);
  const audit = new Audit(sessionId, settings, builder);
  for await (const block of blocks) {
    for (const marked of block) {
      audit.add(marked);
      builder.event(marked);
    }
  }
  audit.finish();
  return builder.report(prices);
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

class ReportBuilder implements AuditSink {
  readonly #tally = emptyTally();
  readonly #decisions = { verified: 0, claimed: 0, by_rule: 0, pending: 0 };
  readonly #approvals = new RowList<ApprovalRow>();
  readonly #effectUnknown = new RowList<CallRow>();
  readonly #unapproved = new RowList<CallRow>();
  readonly #unclassified = new RowList<CallRow>();
  readonly #failures = perChannel(() => new RowList<FailureRow>());
  readonly #errors = perChannel(() => new RowList<ErrorRow>());
  readonly #models = new TokensByModel();
  readonly #guard = new GuardSummary();
  readonly #unjudged = new UnjudgedCounter();
  readonly #files = new Map<string, FileSummary>();
  readonly #tools = new Map<string, ToolSummary>();
  readonly #filesDespiteDenial = new Set<string>();
  #callsDespiteDenial = 0;
  readonly #adjustment = { unlogged: 0, echoes: 0 };

  constructor(private readonly sessionId: string) {}

  event(marked: MarkedRecord): void {
    const { event } = marked.record;
    const { data } = event;
    this.#models.add(event, marked);
    if (marked.inherited) return;
    countEvent(this.#tally, event);
    this.#unjudged.event(event);
    if (customKindOf(event) === "retraction")
      this.#errors[channelOf(data)].remove(asString(data.eventId) ?? "");
    if (event.type !== "error.occurred") return;
    this.#errors[channelOf(data)].add({
      ...placeOf(this.sessionId, { ...event, id: detached(event.id), restoredAway: marked.restoredAway }),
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

  echo(channel: Channel): void {
    if (channel === "main") this.#adjustment.echoes++;
  }

  failure(row: FailureRow, channel: Channel): void {
    this.#failures[channel].add(row);
  }

  unjoined(kind: "result" | "decision"): void {
    if (kind === "result") this.#unjudged.resultWithoutCall();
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

  call(row: CallRow, judgement: Judgement): void {
    if (hasUnknownEffect(judgement)) this.#effectUnknown.add(row);
    if (isUnapproved(judgement)) this.#unapproved.add(row);
    if (judgement.kind === "unclassified" && !judgement.erased && !row.not_run) this.#unclassified.add(row);
    if (row.ran_despite_denial) this.#callsDespiteDenial++;
    if (row.counted) this.#time(row, judgement);
    if (row.counted && !judgement.logged) this.#adjustment.unlogged++;
    this.#guard.call(row, judgement);
    this.#unjudged.call(row.tool, judgement);
  }

  #time({ tool: name, duration_ms: ms }: CallRow, { failed }: Judgement): void {
    const tool = entry(this.#tools, name, () => {
      return { tool: name, calls: 0, failures: 0, timed: 0, total_ms: 0, mean_ms: null, max_ms: null };
    });
    tool.calls++;
    if (failed) tool.failures++;
    if (ms === null) return;
    tool.timed++;
    tool.total_ms += ms;
    tool.mean_ms = Math.round(tool.total_ms / tool.timed);
    tool.max_ms = Math.max(tool.max_ms ?? 0, ms);
  }

  async report(prices: PricesConfig): Promise<Report> {
    const totals = totalsOf(this.#tally, this.#adjustment);
    // A client may take back more than it recorded.
    for (const name of Object.keys(totals) as (keyof typeof totals)[])
      totals[name] = Math.max(0, totals[name]);
    const { errors, input_tokens, cache_read_tokens, output_tokens, ...counts } = totals;
    const cost = await costOf(this.#models.tokens(tokenChannel(this.#tally)), prices);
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
      cache_write_tokens: cost.cache_write_tokens,
      output_tokens,
      ...sessionCost(cost),
      ran_despite_denial: [...this.#filesDespiteDenial].sort(),
      calls_despite_denial: this.#callsDespiteDenial,
      decisions: this.#decisions,
      approvals: this.#approvals.rows(),
      files,
      effect_unknown: this.#effectUnknown.rows(),
      unapproved_calls: this.#unapproved.rows(),
      unclassified_calls: this.#unclassified.rows(),
      ...this.#guard.fields,
      unjudged: this.#unjudged.totals(this.#models.events),
      failures: failures.rows(),
      error_events: errorEvents.rows(),
      tools: byKey(this.#tools),
      models: cost.models,
      omitted: {
        approvals: this.#approvals.omitted,
        effect_unknown: this.#effectUnknown.omitted,
        unapproved_calls: this.#unapproved.omitted,
        unclassified_calls: this.#unclassified.omitted,
        ...this.#guard.omitted,
        failures: failures.omitted,
        error_events: errorEvents.omitted,
      },
    };
  }
}
