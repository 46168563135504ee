import { formatBytes, minuteMs } from "@trajectory/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer, useList, useRefresh } from "../api/answer.ts";
import { ask, saveLink, startJob } from "../api/http.ts";
import type { DownloadableFile, ExportView } from "../api/shapes.ts";
import { trajectoryCommand } from "../commands.ts";
import { Button, Snippet } from "../ui/controls.tsx";
import { Dialog, Field, FormDialog } from "../ui/dialog.tsx";
import { Empty, Failure, LoadedList, Loading } from "../ui/states.tsx";

export const formatNames = { csv: "CSV", markdown: "Markdown", json: "JSON", bundle: "Bundle" };

const formats = {
  csv: "CSV: tables for a spreadsheet",
  markdown: "Markdown: a report to read",
  json: "JSON: the events",
  bundle: "Bundle: the records, with proof that none is missing",
};
const clocks = { event: "The events' own time", received: "The time they were received" };
const members = ["format", "from", "to", "by", "project", "actor", "type", "q"];

export function NewExportDialog({ onStarted, onClose }: { onStarted(): void; onClose(): void }): VNode {
  const [format, setFormat] = useState("csv");
  const submit = async (field: (name: string) => string | undefined): Promise<void> => {
    await startJob("/v1/exports", Object.fromEntries(members.map((name) => [name, field(name)])));
    onStarted();
  };
  return (
    <FormDialog title="New export" action="Start export" submit={submit} onClose={onClose}>
      <Field label="Format" name="format" options={formats} onInput={setFormat} />
      <div class="pair">
        <Field label="From" name="from" type="date" hint="In UTC, this day included." />
        <Field label="Until" name="to" type="date" hint="This day not included." />
      </div>
      <Field label="Measured by" name="by" options={clocks} />
      {format === "bundle" ? (
        <p class="muted">A bundle holds everything in its period, so it takes no other filter.</p>
      ) : (
        <div class="pair">
          <Field label="Project" name="project" />
          <Field label="Actor" name="actor" />
          <Field label="Event types" name="type" hint="Separated by commas." />
          <Field label="Containing" name="q" />
        </div>
      )}
    </FormDialog>
  );
}

function BundleZip({ id }: { id: string }): VNode {
  const answer = useAnswer(
    (signal) => ask<{ zip?: DownloadableFile }>(`/v1/exports/${id}`, { query: { limit: 1 }, signal }),
    [id],
  );
  useRefresh(answer, minuteMs);
  if (!answer.value)
    return answer.problem ? <Failure problem={answer.problem} retry={answer.reload} /> : <Loading />;
  const { zip } = answer.value;
  if (!zip)
    return (
      <>
        <p class="muted">
          This bundle is too large, or too old, to be kept as one .zip. The command makes one:
        </p>
        <Snippet text={trajectoryCommand(`audit download ${id} --output bundle.zip`)} />
      </>
    );
  return (
    <>
      <div class="buttons">
        <Button look="primary" icon="download" onClick={() => saveLink(zip.url)}>
          Download as one .zip ({formatBytes(zip.bytes)})
        </Button>
      </div>
      <p class="muted">
        It holds a cover sheet to read first, the records and their proof. Nothing is verified until{" "}
        <code>trajectory verify</code> has checked it.
      </p>
    </>
  );
}

function FileList({ id }: { id: string }): VNode {
  const files = useList<DownloadableFile>(`/v1/exports/${id}`, "files");
  // A download link lasts five minutes, so the list is renewed well before that.
  useRefresh(files, minuteMs);
  return (
    <div class="stack">
      <LoadedList list={files} empty={<Empty icon="download" title="Its files are no longer kept" />}>
        {(items) => (
          <ul class="event-lines">
            {items.map(({ path, bytes, url }) => (
              <li key={path}>
                <code class="clipped">{path}</code>
                <span class="muted">{formatBytes(bytes)}</span>
                <Button icon="download" label={`Download ${path}`} onClick={() => saveLink(url)} />
              </li>
            ))}
          </ul>
        )}
      </LoadedList>
      <p class="muted">
        Saved in one folder under these paths, they can be checked offline with <code>trajectory verify</code>
        .
      </p>
    </div>
  );
}

export function ExportFilesDialog({
  id,
  format,
  onClose,
}: Pick<ExportView, "id" | "format"> & { onClose(): void }): VNode {
  if (format !== "bundle") {
    return (
      <Dialog title={`${formatNames[format]} export`} onClose={onClose}>
        <FileList id={id} />
      </Dialog>
    );
  }
  return (
    <Dialog title="Evidence bundle" onClose={onClose}>
      <div class="stack">
        <BundleZip id={id} />
        <details>
          <summary>Its files, one by one</summary>
          <FileList id={id} />
        </details>
      </div>
    </Dialog>
  );
}
