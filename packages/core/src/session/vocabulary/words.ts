/**
 * The enumerated words that agents send, and what each means here. The stored bytes stay as they were sent.
 * A word that is in no table is unknown: it is never read as a success or as a permission.
 */
import { isObject, type Json, type JsonObject } from "../../base/json/value.ts";

/** No word or name in a table is longer, so longer text is not worth normalising. */
const wordCharsMax = 200;

/** A word without its letter case, spaces and punctuation: `Not Run`, `not-run` and `notRun` are all `notrun`. */
export function wordOf(value: Json | undefined): string {
  if (typeof value === "boolean") return String(value);
  if (typeof value !== "string" || value.length > wordCharsMax) return "";
  return value.toLowerCase().replace(/[\s_.-]+/g, "");
}

/** A table from each word to its meaning. The words of one meaning are separated by white space. */
export function wordTable<Meaning>(rows: [meaning: Meaning, words: string][]): Map<string, Meaning> {
  return new Map(
    rows.flatMap(([meaning, words]) =>
      words
        .trim()
        .split(/\s+/)
        .map((word) => [wordOf(word), meaning] as const),
    ),
  );
}

export type Status = "success" | "error" | "not_run" | "unknown";

/** What can have become of a call. */
export const callOutcomes = ["success", "error", "not_run", "unknown", "no_result"] as const;
export type CallOutcome = (typeof callOutcomes)[number];

export interface Outcome {
  /** What became of the call. A call that timed out may have taken effect, so its status is `unknown`. */
  status: Status;
  /** Whether it counts in `tool_failures`. */
  failed: boolean;
}

const succeeded: Outcome = { status: "success", failed: false };
const failed: Outcome = { status: "error", failed: true };
const refused: Outcome = { status: "not_run", failed: true };
const skipped: Outcome = { status: "not_run", failed: false };
const timedOut: Outcome = { status: "unknown", failed: true };
const unknown: Outcome = { status: "unknown", failed: false };

/** `ended` says only that the call is over. It is a success unless a flag beside it, such as an exit code, says not. */
const outcomes = wordTable<Outcome | "ended">([
  [succeeded, "success succeeded successful succeed ok okay pass passed true"],
  ["ended", "done complete completed output_available"],
  [failed, "error errored err fail failed failure unsuccessful not_ok exception crashed fatal false"],
  [failed, "output_error"],
  [refused, "blocked denied rejected refused declined forbidden output_denied"],
  [skipped, "not_run not_executed skipped"],
  [timedOut, "timeout timed_out"],
]);

/** What a result's flags say. Any sign of failure wins. */
function flaggedOutcome(data: JsonObject): Outcome {
  const exitCode = data.exit_code ?? data.exitCode;
  const errorFlag = data.is_error ?? data.isError;
  const successFlag = data.success ?? data.ok;
  const hasError = isObject(data.error) ? Object.keys(data.error).length > 0 : Boolean(data.error);
  const badExit = typeof exitCode === "number" && exitCode !== 0;
  if (errorFlag === true || successFlag === false || badExit || hasError) return failed;
  return errorFlag === false || successFlag === true || exitCode === 0 ? succeeded : unknown;
}

function statedOutcome(data: JsonObject): Outcome {
  if (data.status === undefined || data.status === null) return flaggedOutcome(data);
  const outcome = outcomes.get(wordOf(data.status)) ?? unknown;
  if (outcome !== "ended") return outcome;
  return flaggedOutcome(data).failed ? failed : succeeded;
}

/** What the data of a result says of its call. */
export function outcomeOf(data: JsonObject): Outcome {
  const stated = statedOutcome(data);
  if (data.ran !== false) return stated;
  return stated.failed ? refused : skipped;
}

/** The outcome of a result as one word. Every failure is an `error`, whether or not the call ran. */
export function statusOf(data: JsonObject): Status {
  const outcome = outcomeOf(data);
  return outcome.failed ? "error" : outcome.status;
}

export type Verdict = "allowed" | "denied" | "unknown";

const verdicts = wordTable<Verdict>([
  ["allowed", "allowed allow approved approve accepted accept granted grant permitted permit yes ok true"],
  ["allowed", "allowed_once allow_once allow_always always_allow approved_for_session accept_for_session"],
  ["allowed", "allowed_always approved_once approve_once approve_always auto_approved auto_accept"],
  ["allowed", "proceed_once proceed_always authorized authorised confirmed"],
  ["denied", "denied deny rejected reject declined decline refused refuse blocked block no false"],
  ["denied", "disallowed disallow forbidden reject_once reject_always not_allowed not_approved"],
  ["denied", "disapproved deny_once deny_always auto_denied auto_rejected"],
]);

/** What the data of a `tool.approval.resolved` says. */
export function decisionOf(data: JsonObject): Verdict {
  const word = wordOf(data.decision);
  // DeepSeek Harness refuses a call when there is nobody to ask.
  return verdicts.get(word) ?? (word === "unavailable" && isByRule(data) ? "denied" : "unknown");
}

/** The one word that exports show for a result or a decision, whichever synonym was recorded. */
export function outcomeWordOf({ type, data }: { type: string; data: JsonObject }): string | undefined {
  if (type === "tool.result") return outcomeOf(data).status === "not_run" ? "not_run" : statusOf(data);
  return type === "tool.approval.resolved" ? decisionOf(data) : undefined;
}

const ruleSources = wordTable([[true, "rule rules policy hook config auto automatic"]]);

/** Whether a claimed decision says that no person made it. */
export function isByRule(data: JsonObject): boolean {
  return ruleSources.has(wordOf(data.source));
}

const roles = wordTable<"system" | "assistant">([
  ["system", "system developer"],
  ["assistant", "assistant agent model"],
]);

/** Who speaks in a message that is not an event of its own. */
export function roleOf(message: JsonObject): "system" | "user" | "assistant" {
  return roles.get(wordOf(message.role)) ?? "user";
}

/**
 * How an event reached us. An agent's telemetry (`logs`) repeats part of its transcript (`main`) under other
 * ids, so the two are counted apart and only one of them is reported.
 */
export type Channel = "main" | "logs";

export function channelOf(data: JsonObject): Channel {
  return data.channel !== undefined && wordOf(data.channel) === "logs" ? "logs" : "main";
}

/**
 * The `custom` events that have a meaning. An `outcome` outranks its call's results: `was` is the status that it
 * corrects, without which `tool_failures` stays as it is, and `seen` is the result as the model was shown it. In a
 * `retraction`, `was` has the `type`, `status`, `decision`, `usage` and `model` by which the event was counted.
 */
export type CustomKind = "nested_call" | "outcome" | "retraction" | "context" | "compaction" | "inherited";

/** Each `custom` event that the model reads has a member that a client's own event of that name is unlikely to have. */
const customKinds = wordTable<[CustomKind, member: string]>([
  [["nested_call", "name"], "nested_call"],
  [["outcome", "toolCallId"], "outcome"],
  [["retraction", "was"], "retraction"],
  [["context", "role"], "context"],
  [["compaction", "messages"], "compaction"],
  [["inherited", "events"], "inherited"],
]);

/** Which of the `custom` events in docs/api.md this is, if any. */
export function customKindOf({ type, data }: { type: string; data: JsonObject }): CustomKind | undefined {
  const found = type === "custom" ? customKinds.get(wordOf(data.name)) : undefined;
  return found && data[found[1]] !== undefined ? found[0] : undefined;
}
