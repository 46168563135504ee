import { formatBytes, formatCount, plural } from "@trajectory/core";
import { trailId } from "@trajectory/core/events";
import type { VNode } from "preact";
import { sessionLink } from "../address.ts";
import { useAnswer } from "../api/answer.ts";
import { ask, saveLink, sessionPath } from "../api/http.ts";
import { mayAudit, useCaller } from "../api/permissions.ts";
import type { Report, SessionInfo, State } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { dayAndTime, fullTime } from "../format.ts";
import { CostText } from "../sessions/cost.tsx";
import { nameOf, relationNames, SessionBadges } from "../sessions/session-name.tsx";
import { HoldButton } from "../team/hold.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Menu } from "../ui/menu.tsx";
import { attempt, toast } from "../ui/toasts.tsx";
import { Findings, useNextLink } from "./findings.tsx";
import { findEvent } from "./reading.ts";
import { SealButton } from "./seal.tsx";

const formats = {
  markdown: ["Markdown", "To read"],
  json: ["JSON", "Events with their marks"],
  jsonl: ["JSON Lines", "The exact records"],
  csv: ["CSV", "For a spreadsheet"],
};

function ExportMenu({ id }: { id: string }): VNode {
  const download = async (format: string): Promise<void> => {
    toast("Preparing the export…");
    const query = { format, store: true };
    saveLink((await ask<{ location: string }>(sessionPath(id, "/export"), { query })).location);
  };
  return (
    <Menu icon="download" label="Export">
      {Object.entries(formats).map(([format, [name, purpose]]) => (
        <button
          key={format}
          type="button"
          class="item"
          onClick={() => attempt(() => download(format), "Exported")}
        >
          {name} <span class="muted">{purpose}</span>
        </button>
      ))}
    </Menu>
  );
}

/** The session's cost and, if it has subagents that the caller may read, the cost with theirs. */
function SessionCost({ session: { id, cost, counters } }: { session: SessionInfo }): VNode {
  const family = useAnswer(
    (signal) => ask<SessionInfo>(sessionPath(id), { query: { subagents: true }, signal }),
    [id, counters.output_tokens],
  ).value?.costWithSubagents;
  return (
    <>
      {counters.input_tokens + counters.output_tokens > 0 && (
        <span>
          Est. cost <CostText cost={cost} />
        </span>
      )}
      {family && family.subagents > 0 && (
        <span>
          {!family.complete && "At least "}
          <CostText cost={family} /> with {plural(family.subagents, "subagent")}
        </span>
      )}
    </>
  );
}

/** Leads to the call that started the session, if its parent has one, and otherwise to the parent's start. */
function ParentLink({
  session: { id, relation },
  parentId,
}: {
  session: SessionInfo;
  parentId: string;
}): VNode {
  const start = useAnswer(
    async (signal) =>
      relation === "fork"
        ? undefined
        : findEvent(
            parentId,
            { type: "tool.result", q: id },
            ({ data }) => data.subagentSessionId === id,
            signal,
          ),
    [id, parentId],
  ).value;
  return <a href={sessionLink(parentId, { event: start?.id })}>{parentId}</a>;
}

interface HeaderProps {
  session: SessionInfo;
  state: State | undefined;
  report: Report | undefined;
  /** Present while the report is of the session's first `readTo` events, and will stay so for a while. */
  lag: { readTo: number; update(): void } | undefined;
  tab: string | undefined;
  onChange(): Promise<unknown>;
}

function Tabs({ session, state, report, lag, tab }: Omit<HeaderProps, "onChange">): VNode {
  const { id } = session;
  const link = (name: "report" | "compare" | undefined, icon: IconName, label: string): VNode => (
    <a href={sessionLink(id, {}, name)} aria-current={tab === name ? "page" : undefined}>
      <Icon name={icon} />
      {label}
    </a>
  );
  const nextOf = useNextLink(id);
  const shortcut = (items: { id: string }[] = [], label: (count: number) => string): VNode | false =>
    items.length > 0 && (
      <a class="attention" href={nextOf(items)}>
        {label(items.length)}
      </a>
    );
  const asking = new Set(state?.pendingApprovals.map(({ toolCallId }) => toolCallId));
  return (
    <nav class="tabs" aria-label="Session">
      {link(undefined, "list", "Trajectory")}
      {link("report", "report", "Report")}
      {link("compare", "columns", "Forks")}
      <span class="gap" />
      {shortcut(state?.pendingApprovals, (count) => `${count} awaiting approval`)}
      {shortcut(
        state?.openCalls.filter((call) => !asking.has(call.id)),
        (count) => `${plural(count, "call")} with no result`,
      )}
      <Findings session={session} report={report} />
      {lag && (
        <button type="button" class="more" onClick={lag.update}>
          Counted to #{formatCount(lag.readTo)}: update
        </button>
      )}
    </nav>
  );
}

export function SessionHeader({ session, state, report, lag, tab, onChange }: HeaderProps): VNode {
  const { id, project, owner, startedAt, eventCount, sizeBytes, parentId, relation } = session;
  const counters = report ?? session.counters;
  const tokens = counters.input_tokens + counters.output_tokens;
  const holds = mayAudit(useCaller()) && id !== trailId;
  return (
    <header class="session-header">
      <div class="title">
        <h1>
          <Text>{nameOf(session)}</Text>
        </h1>
        <SessionBadges session={{ ...session, pendingApprovals: 0 }} />
      </div>
      <div class="buttons">
        <SealButton session={session} onChange={onChange} />
        {holds && <HoldButton session={session} onChange={onChange} />}
        <ExportMenu id={id} />
      </div>
      <p class="meta">
        <code class="aside">{id}</code>
        <span title="Project">
          <Text>{project}</Text>
        </span>
        <span title="Owner">
          <Text>{owner}</Text>
        </span>
        <span title={fullTime(startedAt)}>{dayAndTime(startedAt)}</span>
        <span>{plural(eventCount, "event")}</span>
        <span class="aside">{formatBytes(sizeBytes)}</span>
        {tokens > 0 && <span>{formatCount(tokens)} tokens</span>}
        <SessionCost session={session} />
        {parentId && relation && (
          <span>
            {relationNames[relation]} of <ParentLink session={session} parentId={parentId} />
          </span>
        )}
      </p>
      <Tabs session={session} state={state} report={report} lag={lag} tab={tab} />
    </header>
  );
}
