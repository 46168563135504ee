import { plural } from "@trajectory/core";
import type { Report } from "@trajectory/core/report";

/** What a limit is measured from, where a log may lack it. */
export type Need = "files" | "decisions" | "usage" | "prices" | "guard";

/** Something that the gate could not judge. */
export interface Gap {
  kind: string;
  count: number;
  message: string;
  /** The gate fails on it even without --strict. */
  fails?: true;
}

/** Whether an erased event of this type may have broken a limit. The others hold no call, outcome or decision. */
function mayHaveCounted(type: string, needs: ReadonlySet<Need>): boolean {
  return type.startsWith("tool.") || type === "custom" || needs.has("usage") || needs.has("prices");
}

/**
 * What the log leaves open. Some of it matters only under a limit on files, approvals, the guard, tokens or cost, which
 * `needs` names. `judged` are the sessions that this run of the gate holds to the limits.
 */
export function gapsOf(report: Report, needs: ReadonlySet<Need>, judged: readonly string[]): Gap[] {
  const { unjudged } = report;
  if (!unjudged) {
    const message = "This server is too old to say what its report leaves open. Upgrade it.";
    return [{ kind: "old_server", count: 1, message }];
  }
  const gaps: Gap[] = [];
  const add = (kind: string, count: number, noun: string, rest: string): void => {
    if (count > 0) gaps.push({ kind, count, message: `${plural(count, noun)} ${rest}` });
  };
  add(
    "unclassified_tools",
    report.unclassified_calls.length + report.omitted.unclassified_calls,
    "call",
    `of unclassified tools. Class these under \`report\` in the config: ${unjudged.unclassified_tools.join(", ")}`,
  );
  add("missing_results", unjudged.missing_results, "call", "with no result, or with an unknown outcome.");
  add("missing_calls", unjudged.missing_calls, "result", "whose call is not in the log.");
  const { erased_events: erased = 0, erased_types: types = [] } = unjudged;
  if (erased > 0) {
    const message = `${plural(erased, "erased event")}, whose details are unknown: ${types.join(", ")}`;
    const fails = types.some((type) => mayHaveCounted(type, needs)) || undefined;
    gaps.push({ kind: "erased_events", count: erased, message, fails });
  }
  add(
    "missing_content",
    unjudged.missing_content - erased,
    "event",
    "whose content, path or command is missing.",
  );
  add("corrections", unjudged.corrections, "correction", "withdrawing an earlier event or success.");
  if (needs.has("files"))
    add("shell_commands", unjudged.shell_commands, "shell command", "that may have changed any file.");
  if (needs.has("decisions"))
    add(
      "unknown_decisions",
      unjudged.unknown_decisions,
      "decision",
      "in a word not known to allow or to deny.",
    );
  if (needs.has("guard") && !report.guard)
    gaps.push({
      kind: "old_server",
      count: 1,
      message: "This server is too old to guard calls. Upgrade it.",
    });
  if (needs.has("files") || needs.has("decisions") || needs.has("prices") || needs.has("guard")) {
    const others = unjudged.subagent_sessions.filter((id) => !judged.includes(id));
    const unlinked = Math.max(0, unjudged.subagent_calls - unjudged.subagent_sessions.length);
    const advice = others.length > 0 ? ` Name these sessions too: ${others.join(", ")}` : "";
    add("subagents", others.length + unlinked, "subagent", `whose work is not in this session.${advice}`);
  }
  if (needs.has("prices")) {
    if (report.prices_as_of === undefined)
      gaps.push({
        kind: "old_server",
        count: 1,
        message: "This server is too old to give costs. Upgrade it.",
      });
    const unpriced = report.models.filter(({ unpriced_tokens }) => unpriced_tokens > 0);
    const advice = unpriced.map(({ price_config }) =>
      price_config ? `Add under \`prices\` in the config: ${price_config}` : "Some name no model.",
    );
    add("unpriced_tokens", report.unpriced_tokens, "token", `with no price. ${advice.join(" ")}`);
  }
  if ((needs.has("usage") || needs.has("prices")) && unjudged.missing_usage)
    gaps.push({ kind: "missing_usage", count: 1, message: "Token usage is missing, or cannot be read." });
  return gaps;
}
