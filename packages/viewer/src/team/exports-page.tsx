import { plural } from "@trajectory/core";
import { trailId } from "@trajectory/core/events";
import { describeGaps } from "@trajectory/core/render";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { sessionLink } from "../address.ts";
import { useList, useRefresh } from "../api/answer.ts";
import { promptPollMs } from "../api/polling.ts";
import type { ExportView } from "../api/shapes.ts";
import { labelOf, wordingOf } from "../api/wording.ts";
import { Text } from "../content/text.tsx";
import { ago, fullTime } from "../format.ts";
import { Badge, Button } from "../ui/controls.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { ExportFilesDialog, formatNames, NewExportDialog } from "./export-dialogs.tsx";

const utc = (ms: number): string => new Date(ms).toISOString().replace(/T00:00:00\.000Z|\.000/, "");

function scopeOf({ filter: { from, to, by, ...others } }: ExportView): string {
  const period = [from ? `From ${utc(from)}` : "From the start", to && `until ${utc(to)}`]
    .filter(Boolean)
    .join(" ");
  const narrowing = Object.entries(others).flatMap(([name, value]) =>
    value ? [`${labelOf(name)}: ${value}`] : [],
  );
  return [period, by === "received" && "by time received", ...narrowing].filter(Boolean).join(" · ");
}

function Status({ status, progress, problem, counts }: ExportView): VNode {
  const gaps = describeGaps(counts);
  if (status === "succeeded" && !gaps && counts?.events === 0) {
    return (
      <>
        <Badge tone="warn">No events</Badge>{" "}
        {counts.purged ? "Those of this period were purged." : "Check the period and the filters."}
      </>
    );
  }
  if (status === "succeeded" && !gaps)
    return <Badge tone="good">Ready{counts && `: ${plural(counts.events ?? 0, "event")}`}</Badge>;
  if (status === "failed" || gaps) {
    return (
      <>
        <Badge tone="bad">{problem ? "Failed" : "Incomplete"}</Badge>{" "}
        <Text>{problem ? wordingOf(500, { detail: problem.detail }) : gaps}</Text>
      </>
    );
  }
  return (
    <progress aria-label={`Progress: ${progress.stage}`} max={progress.total || 1} value={progress.done} />
  );
}

export function ExportsPage(): VNode {
  const list = useList<ExportView>("/v1/exports", "exports");
  const running = list.value?.some(({ status }) => status === "queued" || status === "running");
  useRefresh(list, running ? promptPollMs : undefined);
  const [starting, setStarting] = useState(false);
  const [opened, setOpened] = useState<ExportView>();
  const columns: Column<ExportView>[] = [
    { name: "Format", cell: ({ format }) => <b>{formatNames[format]}</b> },
    { name: "Covers", kind: "main", cell: (row) => <Text>{scopeOf(row)}</Text> },
    { name: "By", kind: "wide", cell: ({ actor }) => <Text>{actor}</Text> },
    { name: "Started", cell: ({ createdAt }) => <span title={fullTime(createdAt)}>{ago(createdAt)}</span> },
    { name: "Status", cell: (row) => <Status {...row} /> },
    {
      name: "Actions",
      kind: "actions",
      cell: (row) =>
        row.status === "succeeded" && (
          <Button icon="download" onClick={() => setOpened(row)}>
            {row.format === "bundle" ? "Download" : "Files"}
          </Button>
        ),
    },
  ];
  const actions = (
    <div class="buttons">
      <a class="button" href={sessionLink(trailId)}>
        Service trail
      </a>
      <Button look="primary" icon="plus" onClick={() => setStarting(true)}>
        New export
      </Button>
    </div>
  );
  const none = (
    <Empty icon="download" title="No exports yet">
      <p>An export answers who approved what and which files changed, across every session of a period.</p>
    </Empty>
  );
  return (
    <Page
      title="Exports"
      lead="Audit exports of the whole team, each with a signed manifest."
      actions={actions}
    >
      <LoadedList list={list} empty={none}>
        {(rows) => <Table label="Exports" rows={rows} columns={columns} keyOf={({ id }) => id} />}
      </LoadedList>
      {starting && <NewExportDialog onStarted={list.reload} onClose={() => setStarting(false)} />}
      {opened && (
        <ExportFilesDialog id={opened.id} format={opened.format} onClose={() => setOpened(undefined)} />
      )}
    </Page>
  );
}
