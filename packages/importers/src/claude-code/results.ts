/** What a Claude Code row says about a tool's result, beyond its content. */
import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { denialText } from "@trajectory/core/events";
import { type Decider, messageData } from "../transcript.ts";

const refusedByPerson =
  /^(?:User rejected tool use|The user doesn['’]t want to (?:proceed|take this action))/;
const refusedByRule =
  /^(?:Error: |<tool_use_error>)?(?:Permission (?:to use|for this) .*denied|Claude requested permissions? to .*haven't granted|Hook PreToolUse:\S+ denied|PreToolUse:\S+ hook (?:blocking )?error|(?:\S+ operation b|B)locked by hook|File is [^\n]*(?:denied by|deny rule in) your permission settings)/s;

interface Decided {
  decision: "allowed" | "denied";
  decider: Decider;
}

/** The decision about the call that `result` answers, if the row shows one. Older releases show only denials. */
export function decisionIn(row: JsonObject, result: JsonObject): Decided | undefined {
  const stated = asObject(row.permissionDecision);
  const byPerson = asString(stated.source)?.startsWith("user");
  if (stated.decision === "accept") return byPerson ? { decision: "allowed", decider: "person" } : undefined;
  if (!result.is_error) return undefined;
  const denied = (decider: Decider) => ({ decision: "denied", decider }) as const;
  // The text is asked first, because `toolDenialKind` blames the user for a prompt that nobody could answer.
  const texts = [asString(row.toolUseResult) ?? "", messageData(result.content).content];
  if (texts.some((text) => refusedByPerson.test(text))) return denied("person");
  if (texts.some((text) => refusedByRule.test(text) || text.startsWith(denialText))) return denied("rule");
  const kind = asString(row.toolDenialKind);
  if (kind === "user-rejected") return denied("person");
  if (stated.decision === "reject") return denied(byPerson ? "person" : "rule");
  return kind === undefined || kind === "interrupted" || kind === "cancelled" ? undefined : denied("rule");
}

/** A hook's answer to a permission prompt. The text of its denial is the hook's own, so only the answer shows one. */
export function hookDecision(answer: Json | undefined, result: JsonObject): Decided | undefined {
  if (answer === "allow") return { decision: "allowed", decider: "rule" };
  return answer === "deny" && result.is_error ? { decision: "denied", decider: "rule" } : undefined;
}

export function resultStatus(row: JsonObject, result: JsonObject): string {
  if (result.is_error) return "error";
  return asObject(row.toolUseResult).interrupted === true ? "unknown" : "success";
}

/** The files that a shell command changed, in releases that look for them. */
export function filesChangedByCommand(row: JsonObject): string[] | undefined {
  const { files, changedFiles } = asObject(asObject(row.toolUseResult).bashEditDiff);
  const paths = changedFiles ? asArray(changedFiles) : asArray(files).map((file) => asObject(file).filePath);
  return paths.length > 0 ? paths.flatMap((path) => asString(path) ?? []) : undefined;
}
