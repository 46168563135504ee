import { formatCount, plural } from "@trajectory/core";
import type { VNode } from "preact";
import { address, sessionLink } from "../address.ts";
import type { Report, SessionInfo } from "../api/shapes.ts";
import { useStore } from "../store.ts";

/** A link to the event after the selected one among `items`, so that clicking again and again visits them all. */
export function useNextLink(sessionId: string): (items: readonly { id: string }[]) => string | undefined {
  const selectedId = useStore(address).query.get("event");
  return (items) => {
    const next = items[items.findIndex(({ id }) => id === selectedId) + 1] ?? items[0];
    return next && sessionLink(sessionId, { event: next.id });
  };
}

/** The report's counts, with the way to what went wrong and what was changed. Until it is read, the list's counts. */
export function Findings({ session, report }: { session: SessionInfo; report: Report | undefined }): VNode {
  const nextOf = useNextLink(session.id);
  const counts = report ?? session.counters;
  const section = (show: string): string => sessionLink(session.id, { show }, "report");
  const denials = report?.approvals.filter(({ decision }) => decision === "denied");
  const finding = (count: number, label: string, tone: string, title: string, items?: { id: string }[]) =>
    count > 0 && (
      <a class={`badge ${tone}`} href={nextOf(items ?? []) ?? section(title)}>
        {label}
      </a>
    );
  const files = report?.files_modified.length ?? 0;
  const unenforced = report?.guard.not_enforced ?? 0;
  const erased = report?.unjudged.erased_events ?? 0;
  const { user_messages, tool_calls, tool_failures, approvals_denied, errors } = counts;
  return (
    <span class="findings">
      <span>{plural(user_messages, "prompt")}</span>
      <span>{plural(tool_calls, "call")}</span>
      {finding(
        tool_failures,
        `${formatCount(tool_failures)} failed`,
        "bad",
        "Failed calls",
        report?.failures,
      )}
      {finding(approvals_denied, `${formatCount(approvals_denied)} denied`, "bad", "Approvals", denials)}
      {finding(errors, plural(errors, "error"), "bad", "Errors", report?.error_events)}
      {finding(
        unenforced,
        `${formatCount(unenforced)} not enforced`,
        "bad",
        "Not enforced",
        report?.not_enforced,
      )}
      {finding(erased, `${formatCount(erased)} erased`, "warn", "")}
      {finding(files, `${plural(files, "file")} changed`, "accent", "Files")}
    </span>
  );
}
