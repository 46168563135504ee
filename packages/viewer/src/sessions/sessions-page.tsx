import { formatBytes, formatCount, plural } from "@trajectory/core";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { changeQuery } from "../address.ts";
import { useAnswer, useList, useRefresh } from "../api/answer.ts";
import { ask, sessionPath } from "../api/http.ts";
import { promptPollMs, relaxedPollMs } from "../api/polling.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { patternFor } from "../content/matches.ts";
import { SearchContext, Text } from "../content/text.tsx";
import { ago, fullTime } from "../format.ts";
import { Button, SearchBox, Select, TypedBox } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Page } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { Empty, LoadedList, Notice } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Charts, periods } from "./charts.tsx";
import { Connect } from "./connect.tsx";
import { CostText } from "./cost.tsx";
import { SessionCell } from "./session-name.tsx";
import { type Placed, treeOf } from "./tree.ts";

const sorts = { updated: "Recently updated", created: "Newest", size: "Largest" };
const statuses = { "": "Any status", active: "Active", archived: "Archived" };
const indentDepthMax = 4;

const columns: Column<Placed<SessionInfo>>[] = [
  {
    name: "Session",
    kind: "main",
    cell: ({ session, depth }) => (
      <div class="branch" data-depth={depth} style={{ "--depth": Math.min(depth, indentDepthMax) }}>
        {depth > 0 && <Icon name="result" />}
        <SessionCell session={session} />
      </div>
    ),
  },
  { name: "Project", cell: ({ session }) => <Text>{session.project}</Text> },
  { name: "Owner", kind: "wide", cell: ({ session }) => <Text>{session.owner}</Text> },
  { name: "Events", kind: "number", cell: ({ session }) => formatCount(session.eventCount) },
  {
    name: "Errors",
    kind: "wide number",
    cell: ({ session: { counters } }) => {
      const count = counters.errors + counters.tool_failures;
      return <span class={count > 0 ? "alarming" : "muted"}>{formatCount(count)}</span>;
    },
  },
  { name: "Est. cost", kind: "wide number", cell: ({ session }) => <CostText cost={session.cost} /> },
  { name: "Size", kind: "wide number", cell: ({ session }) => formatBytes(session.sizeBytes) },
  {
    name: "Updated",
    cell: ({ session: { updatedAt } }) => <span title={fullTime(updatedAt)}>{ago(updatedAt)}</span>,
  },
];

/** With `withParents`, a parent that is further down the list is fetched, so that its children have it above them. */
function SessionTable({ sessions, withParents }: { sessions: SessionInfo[]; withParents: boolean }): VNode {
  const ids = new Set(sessions.map(({ id }) => id));
  const missing = new Set(
    sessions.flatMap(({ parentId }) => (withParents && parentId && !ids.has(parentId) ? [parentId] : [])),
  );
  const parents = useAnswer(async (signal) => {
    const answers = await Promise.allSettled(
      [...missing].map((id) => ask<SessionInfo>(sessionPath(id), { signal })),
    );
    // A parent may be purged, unreadable or only claimed. Its child then stands alone.
    return answers.flatMap((answer) => (answer.status === "fulfilled" ? [answer.value] : []));
  }, [...missing].sort());
  const move = (by: number): void => {
    const links = [...document.querySelectorAll<HTMLElement>(".session-cell a")];
    links[links.indexOf(document.activeElement as HTMLElement) + by]?.focus();
  };
  useShortcuts({ j: () => move(1), k: () => move(-1) });
  const rows = treeOf([...sessions, ...(parents.value ?? [])]);
  return <Table label="Sessions" columns={columns} rows={rows} keyOf={({ session }) => session.id} />;
}

type Wanted = Record<"q" | "project" | "owner" | "status" | "sort", string>;

function Filters({ wanted, sessions }: { wanted: Wanted; sessions: SessionInfo[] }): VNode {
  const bind = (name: keyof Wanted) => ({
    value: wanted[name],
    onChange: (value: string) => changeQuery({ [name]: value }),
  });
  const seen = (name: "project" | "owner"): string[] =>
    [...new Set(sessions.map((session) => session[name]))].sort();
  return (
    <div class="filters">
      <SearchBox label="Search sessions" {...bind("q")} />
      <TypedBox label="Project" options={seen("project")} {...bind("project")} />
      <TypedBox label="Owner" options={seen("owner")} {...bind("owner")} />
      <Select label="Status" options={statuses} {...bind("status")} />
      <Select label="Sort" options={sorts} {...bind("sort")} />
    </div>
  );
}

export function SessionsPage({ query, waiting }: { query: URLSearchParams; waiting: number }): VNode {
  const given = (name: string): string => query.get(name) ?? "";
  const narrowing = {
    q: given("q"),
    project: given("project"),
    owner: given("owner"),
    status: given("status"),
  };
  const wanted = { ...narrowing, sort: given("sort") || "updated" };
  const narrowed = Object.values(narrowing).some(Boolean);
  const period = Object.hasOwn(periods, given("period")) ? (given("period") as keyof typeof periods) : "30";
  const list = useList<SessionInfo>("/v1/sessions", "sessions", wanted);
  const hasNoSessions = list.value?.length === 0 && !narrowed;
  useRefresh(list, hasNoSessions ? promptPollMs : relaxedPollMs);
  const pattern = useMemo(() => patternFor(wanted.q), [wanted.q]);
  if (hasNoSessions)
    return (
      <Page title="Sessions">
        <Connect />
      </Page>
    );
  const none = (
    <Empty icon="search" title="No sessions match">
      <p>
        The search looks at ids, titles and first messages. A project or an owner must be spelled in full.
      </p>
      <Button onClick={() => changeQuery({ q: "", project: "", owner: "", status: "" })}>
        Clear the filters
      </Button>
    </Empty>
  );
  const choosePeriod = (value: string): void => changeQuery({ period: value });
  return (
    <Page
      title="Sessions"
      actions={
        <Select label="Period of the charts" options={periods} value={period} onChange={choosePeriod} />
      }
    >
      {waiting > 0 && (
        <Notice
          tone="warn"
          icon="clock"
          action={
            <a class="button" href="#/approvals">
              Review
            </a>
          }
        >
          {plural(waiting, "approval")} waiting for a decision
        </Notice>
      )}
      <Charts period={period} project={wanted.project} owner={wanted.owner} />
      <Filters wanted={wanted} sessions={list.value ?? []} />
      <SearchContext.Provider value={pattern}>
        <LoadedList list={list} empty={none}>
          {(sessions) => <SessionTable sessions={sessions} withParents={!narrowed} />}
        </LoadedList>
      </SearchContext.Provider>
    </Page>
  );
}
