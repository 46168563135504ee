import { plural, visible } from "@trajectory/core";
import type { Hit } from "@trajectory/core/search";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { sessionLink } from "../address.ts";
import { patternFor } from "../content/matches.ts";
import { SearchContext, Text } from "../content/text.tsx";
import { ago, fullDay, fullTime } from "../format.ts";
import { Badge, Button } from "../ui/controls.tsx";
import { Empty, Failure, Notice } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { type Search, useSearch } from "./use-search.ts";

const columns: Column<Hit>[] = [
  {
    name: "Event",
    kind: "main",
    cell: (hit) => (
      <div class="hit">
        <a href={sessionLink(hit.sessionId, { event: hit.partOf ?? hit.eventId })}>
          <Text>{hit.excerpt || hit.eventId}</Text>
        </a>
        <p class="muted">
          <Badge>{visible(hit.tool || hit.type)}</Badge>
          {hit.outcome && <Badge tone={hit.outcome === "error" ? "bad" : "plain"}>{hit.outcome}</Badge>}
          {hit.inherited && <Badge icon="fork">Inherited</Badge>}
          {hit.restoredAway && <Badge icon="restore">Restored away</Badge>}
          <span>{visible(hit.title ?? hit.sessionId)}</span>
        </p>
      </div>
    ),
  },
  { name: "Project", cell: ({ project }) => visible(project) },
  { name: "By", kind: "wide", cell: ({ actor }) => visible(actor) },
  { name: "When", cell: ({ timestamp }) => <span title={fullTime(timestamp)}>{ago(timestamp)}</span> },
];

/** Says how far the search has come, and never lets an unfinished one pass for complete. */
function statusOf({ hits, progress, cursor, unreadable, running }: Search): string {
  if (!progress) return running ? "Searching…" : "Nothing has been searched.";
  const searched = `${plural(hits.length, "hit")} among ${plural(progress.events, "event")}`;
  if (cursor === null) return `${unreadable.length > 0 ? "Incomplete" : "Complete"}: ${searched}.`;
  const back = progress.reached === null ? "" : `, back to ${fullDay(progress.reached)}`;
  return `${running ? "Searching" : "Not finished"}: ${searched} so far${back}.`;
}

export function Results({ wanted }: { wanted: Record<string, string> }): VNode {
  const search = useSearch(wanted);
  const { hits, unreadable, cursor, problem, running } = search;
  const pattern = useMemo(() => patternFor(wanted.q || wanted.command || ""), []);
  const canGoOn = !running && !problem && cursor !== null;
  return (
    <>
      <div class="search-status">
        <p class="muted" role="status">
          {statusOf(search)}
        </p>
        {running && <Button onClick={search.stop}>Stop</Button>}
      </div>
      {problem && <Failure problem={problem} retry={problem.status === 400 ? undefined : search.goOn} />}
      {unreadable.map(({ sessionId, detail }) => (
        <Notice key={sessionId} tone="warn" role="alert">
          Could not read <a href={sessionLink(sessionId)}>{sessionId}</a>. {visible(detail)}
        </Notice>
      ))}
      <SearchContext.Provider value={pattern}>
        {hits.length > 0 && <Table label="Hits" columns={columns} rows={hits} />}
      </SearchContext.Provider>
      {hits.length === 0 && cursor === null && unreadable.length === 0 && (
        <Empty icon="search" title="No events match" />
      )}
      {canGoOn && <Button onClick={search.goOn}>Search further</Button>}
    </>
  );
}
