import { asString } from "../../base/json/value.ts";
import type { Config } from "../../config/config.ts";
import type { LogRecord } from "../../events/record.ts";
import { auditSettings } from "../../guard/audit-settings.ts";
import { classifier } from "../../session/action.ts";
import { customKindOf } from "../../session/vocabulary/words.ts";
import type { Slice } from "../follower.ts";
import { isHistory, type NoticeCollector } from "./collector.ts";

/**
 * Holds a slice's logged calls against the rules, and notes each match as not enforced. The guard may have seen the
 * call long before this slice, so the notify function rules that out before it sends anything.
 */
export function matchFinder(
  config: Config,
  { head, session }: Slice,
  collector: NoticeCollector,
): (record: LogRecord) => Promise<void> {
  const { match } = auditSettings(config, head.access.project);
  const classify = classifier(config.report);
  /** The agent's working folder, from which relative paths count. Reading it copies the state, so it is kept. */
  let known: { cwd: string | undefined } | undefined;
  return async (record) => {
    const { type } = record.header;
    if (type === "session.created" || type === "session.config_changed" || type === "session.restored")
      known = undefined;
    const isCall =
      type === "tool.call" || (type === "custom" && customKindOf(record.event) === "nested_call");
    if (!isCall || isHistory(record)) return;
    known ??= { cwd: asString((await session.state(head)).state.config.cwd) };
    const { tool, params } = record.event.data;
    const name = asString(tool) ?? "";
    const found = match?.(name, classify(name, params), known.cwd);
    if (found) collector.noteMatch(record, found, "unchecked");
  };
}
