import { estimateNote, formatCost, formatCount, formatDuration, plural } from "@trajectory/core";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { saveLink } from "../api/http.ts";
import type { Report } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { Button } from "../ui/controls.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { useSessionScope } from "./context.ts";
import type { Whole } from "./overview.ts";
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
    <section class="stack" data-title={title}>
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
    "User messages": formatCount(report.user_messages),
    "Tool calls": formatCount(report.tool_calls),
    "Failed calls": formatCount(report.tool_failures),
    Errors: formatCount(report.errors),
    "Files modified": formatCount(report.files_modified.length),
    "Approvals requested": formatCount(report.approvals_requested),
    Denied: formatCount(report.approvals_denied),
    "Never guarded": formatCount(report.guard.unguarded),
    "Input tokens": formatCount(report.input_tokens),
    "Output tokens": formatCount(report.output_tokens),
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

/** `show` is the title of the section to bring into view. */
function ReportBody({ report, show }: { report: Report; show: string | null }): VNode {
  const { omitted, calls_despite_denial: defiant, guard, unjudged } = report;
  const { id } = useSessionScope().session;
  const listed = <Name extends keyof Report["omitted"]>(name: Name) => ({
    rows: report[name],
    omitted: omitted[name],
  });
  useLayoutEffect(() => {
    const sections = [...document.querySelectorAll<HTMLElement>("section[data-title]")];
    sections.find(({ dataset }) => dataset.title === show)?.scrollIntoView();
  }, [show]);
  return (
    <>
      {defiant > 0 && (
        <Notice tone="bad">
          {defiant === 1 ? "A call" : `${formatCount(defiant)} calls`} ran despite a denial.
        </Notice>
      )}
      {unjudged.erased_events > 0 && (
        <Notice tone="warn">
          The content of {plural(unjudged.erased_events, "event")} was erased. What was said or done there is
          unknown, so failures, denials, files and tokens may be missing below.
        </Notice>
      )}
      <Totals report={report} />
      <Section
        title="Not enforced"
        note="A rule matches these calls, but they were never put to the rules, so nothing held them back."
        {...listed("not_enforced")}
        columns={columns.ruled}
      />
      <Section title="Decided by a rule" {...listed("rule_matches")} columns={columns.ruled} />
      <Section title="Approvals" {...listed("approvals")} columns={columns.approvals} />
      <Section title="Files" rows={report.files} columns={columns.files(id)} />
      <Section
        title="Calls with no approval"
        note="Edits and commands that nothing allowed, and any call that differs from its request or ran after a denial."
        {...listed("unapproved_calls")}
        columns={columns.calls}
      />
      <Section
        title="Effect unknown"
        note="Shell commands, and edits with no result. They may have changed other files."
        {...listed("effect_unknown")}
        columns={columns.calls}
      />
      <Section
        title="Unclassified calls"
        note="The config does not say whether these tools read, write or run commands, so their effect is not known."
        {...listed("unclassified_calls")}
        columns={columns.calls}
      />
      <Section title="Failed calls" {...listed("failures")} columns={columns.failures} />
      <Section title="Errors" {...listed("error_events")} columns={columns.errors} />
      {guard.guarded + guard.outage > 0 && (
        <Section
          title="Never guarded"
          note="Other calls of this session were put to the rules first. These were not."
          {...listed("unguarded_calls")}
          columns={columns.ruled}
        />
      )}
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

export function ReportTab({ report, show }: { report: Whole<Report>; show: string | null }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard's focus
    <section class="tab-page" aria-label="Audit report" tabIndex={0}>
      <Loaded answer={report}>
        {(value) =>
          value && "location" in value ? (
            <Empty icon="report" title="The report is ready, as a file">
              <p>The session is too large for its report to be shown here.</p>
              <Button icon="download" onClick={() => saveLink(value.location)}>
                Download the report
              </Button>
            </Empty>
          ) : (
            value && <ReportBody report={value} show={show} />
          )
        }
      </Loaded>
    </section>
  );
}
