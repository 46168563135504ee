import { estimateNote, formatCost, formatCount, formatDuration } from "@trajectory/core";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../api/answer.ts";
import { ask, readLink, saveLink, sessionPath } from "../api/http.ts";
import type { Report } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { compact } from "../format.ts";
import { Button } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { useSessionScope } from "./context.ts";
import * as columns from "./report-columns.tsx";

const tableRows = 50;

interface SectionProps<T> {
  title: string;
  note?: string;
  rows: T[];
  columns: Column<T>[];
  /** Rows that the server left out. */
  omitted?: number;
}

function Section<T>({ title, note, rows, columns, omitted = 0 }: SectionProps<T>): ComponentChildren {
  const [count, setCount] = useState<number>(tableRows);
  if (rows.length === 0) return null;
  return (
    <section class="stack">
      <div>
        <h2>
          {title} <span class="muted">{formatCount(rows.length + omitted)}</span>
        </h2>
        {note && <p class="muted">{note}</p>}
      </div>
      <Table label={title} rows={rows.slice(0, count)} columns={columns} />
      {rows.length > count && <Button onClick={() => setCount(count * 2)}>Show more</Button>}
      {omitted > 0 && <p class="muted">{formatCount(omitted)} more are in a team export.</p>}
    </section>
  );
}

function Totals({ report }: { report: Report }): VNode {
  const totals = {
    Duration: formatDuration(report.duration),
    "User messages": compact(report.user_messages),
    "Tool calls": compact(report.tool_calls),
    "Failed calls": compact(report.tool_failures),
    Errors: compact(report.errors),
    "Files modified": compact(report.files_modified.length),
    "Approvals requested": compact(report.approvals_requested),
    Denied: compact(report.approvals_denied),
    "Input tokens": compact(report.input_tokens),
    "Output tokens": compact(report.output_tokens),
    "Estimated cost": formatCost(report),
  };
  return (
    <dl class="card totals">
      {Object.entries(totals).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function ReportBody({ report }: { report: Report }): VNode {
  const { omitted, calls_despite_denial: defiant } = report;
  return (
    <>
      {defiant > 0 && (
        <div class="notice bad">
          <Icon name="alert" />
          <p>{defiant === 1 ? "A call" : `${formatCount(defiant)} calls`} ran despite a denial.</p>
        </div>
      )}
      <Totals report={report} />
      <Section
        title="Approvals"
        rows={report.approvals}
        columns={columns.approvals}
        omitted={omitted.approvals}
      />
      <Section title="Files" rows={report.files} columns={columns.files} />
      <Section
        title="Calls with no approval"
        note="Edits and commands that nothing allowed, and any call that differs from its request or ran after a denial."
        rows={report.unapproved_calls}
        columns={columns.calls}
        omitted={omitted.unapproved_calls}
      />
      <Section
        title="Effect unknown"
        note="Shell commands, and edits with no result. They may have changed other files."
        rows={report.effect_unknown}
        columns={columns.calls}
        omitted={omitted.effect_unknown}
      />
      <Section
        title="Unclassified calls"
        note="The config does not say whether these tools read, write or run commands, so their effect is not known."
        rows={report.unclassified_calls}
        columns={columns.calls}
        omitted={omitted.unclassified_calls}
      />
      <Section
        title="Failed calls"
        rows={report.failures}
        columns={columns.failures}
        omitted={omitted.failures}
      />
      <Section
        title="Errors"
        rows={report.error_events}
        columns={columns.errors}
        omitted={omitted.error_events}
      />
      <Section title="Tools" rows={report.tools} columns={columns.tools} />
      <Section
        title="Models"
        note={`Cost is ${estimateNote(report.prices_as_of)}.`}
        rows={report.models}
        columns={columns.models}
      />
      {report.models.map(
        ({ price_config }) =>
          price_config && (
            <p key={price_config} class="muted">
              A model has no price. Add under <code>prices</code> in the config:{" "}
              <code>
                <Text>{price_config}</Text>
              </code>
            </p>
          ),
      )}
    </>
  );
}

async function readReport(sessionId: string, signal: AbortSignal): Promise<Report | { location: string }> {
  const answer = await ask<Report | { location: string }>(sessionPath(sessionId, "/report"), { signal });
  return ("location" in answer && (await readLink<Report>(answer.location, signal))) || answer;
}

export function ReportTab(): VNode {
  const { id } = useSessionScope().session;
  const report = useAnswer((signal) => readReport(id, signal), [id]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard's focus
    <section class="tab-page" aria-label="Audit report" tabIndex={0}>
      <Loaded answer={report}>
        {(value) =>
          "location" in value ? (
            <Empty icon="report" title="The report is ready, as a file">
              <p>The session is too large for its report to be shown here.</p>
              <Button icon="download" onClick={() => saveLink(value.location)}>
                Download the report
              </Button>
            </Empty>
          ) : (
            <ReportBody report={value} />
          )
        }
      </Loaded>
    </section>
  );
}
