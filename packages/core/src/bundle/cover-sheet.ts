/**
 * The page that an auditor reads first. It derives from the manifest and the leaves alone, and a verifier compares it
 * byte for byte, so any change to what it prints needs a new `coverVersion`.
 */
import { formatCount } from "../base/text.ts";
import { plural } from "../base/units.ts";
import { trailId } from "../events/event.ts";
import { lengthOf, rangeOf } from "../proof/chain-check.ts";
import type { History } from "../proof/histories.ts";
import type { Manifest } from "../proof/manifest.ts";
import { rangesOf } from "../proof/stub-check.ts";
import { isoTime, type Verdict } from "../proof/verdict.ts";
import { type Html, html } from "../render/html.ts";
import { bundleFiles } from "./layout.ts";
import { reachesPastPeriod, type SealedPeriod } from "./verify-leaves.ts";

export const coverVersion = 1;

const rowsMax = 200;

export interface CoverFacts {
  manifest: Pick<Manifest, "id" | "actor" | "createdAt" | "filter" | "unsealable" | "counts">;
  sealed: SealedPeriod;
  sessions: ReadonlyMap<string, History>;
  /** What checking the leaves found. */
  found: Pick<Verdict, "checkpoint" | "purges" | "purgeCount" | "erasures" | "erasureCount">;
}

const timeText = (ms: number): string =>
  isoTime(ms)
    .replace("T", " ")
    .replace(/(\.000)?Z$/, " UTC");

/** Columns from `countsFrom` on hold numbers. `total` may be more than the rows that are given. */
function table(columns: string[], rows: string[][], total: number, countsFrom = columns.length): Html {
  const kind = (at: number): Html | false => at >= countsFrom && html` class="count"`;
  const head = columns.map((name, at) => html`<th${kind(at)}>${name}</th>`);
  const body = rows
    .slice(0, rowsMax)
    .map((row) => html`<tr>${row.map((cell, at) => html`<td${kind(at)}><bdi>${cell}</bdi></td>`)}</tr>\n`);
  const rest = total - body.length;
  return html`<table>\n<thead><tr>${head}</tr></thead>\n<tbody>\n${body}</tbody>\n</table>
${rest > 0 && html`<p>And ${formatCount(rest)} more, in <code>${bundleFiles.leaves}</code> and <code>${bundleFiles.removals}</code>.</p>`}`;
}

function periodOf({ manifest: { filter }, sealed }: CoverFacts): Html {
  const from = typeof filter.from === "number" ? `From ${timeText(filter.from)}` : "From the start";
  const to = typeof filter.to === "number" ? `until ${timeText(filter.to)}` : "with no end";
  const clock = filter.by === "received" ? "the time that events were received" : "the events’ own time";
  const since = sealed.from > 0 ? `from ${timeText(sealed.from)}` : "from the ledger’s start";
  return html`<dt>Period asked for</dt><dd>${from} ${to}, by ${clock}</dd>
<dt>Period covered</dt><dd>All that was sealed ${since} until ${timeText(sealed.to)}</dd>`;
}

function totalsOf({ sessions }: CoverFacts): Html {
  const blank = () => ({ sessions: 0, sealed: 0, erased: 0, purged: 0 });
  const [all, trail] = [blank(), blank()];
  const projects = new Map<string, typeof all>();
  for (const [id, history] of sessions) {
    const { first, last } = rangeOf(history);
    const erased = new Set(history.erasures.flatMap(({ records }) => records.map(({ seq }) => seq)));
    const own = id === trailId ? trail : (projects.get(history.access.project) ?? blank());
    if (own !== trail) projects.set(history.access.project, own);
    for (const sum of [own, all]) {
      sum.sessions++;
      sum.sealed += lengthOf({ first, last });
      if (history.purged) sum.purged += lengthOf({ first, last });
      else sum.erased += [...erased].filter((seq) => seq >= first && seq <= last).length;
    }
  }
  const row = (name: string, { sessions: count, sealed, erased, purged }: typeof all): string[] => [
    name,
    ...[count, sealed, sealed - erased - purged, erased, purged].map(formatCount),
  ];
  const rows = [
    row("All", all),
    ...(trail.sessions > 0 ? [row("The service’s own trail", trail)] : []),
    ...[...projects].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, sum]) => row(`Project ${name}`, sum)),
  ];
  return table(["Scope", "Sessions", "Events sealed", "Whole", "Erased", "Purged"], rows, rows.length, 1);
}

function erasuresOf({ found: { erasures, erasureCount } }: CoverFacts): Html {
  if (erasureCount === 0) return html`<p>The bundle records no erasure.</p>`;
  const rows = erasures.map(({ sessionId, seqs, actor, erasedAt, reason }) => [
    sessionId,
    rangesOf(seqs)
      .map(({ first, last }) => (first === last ? first : `${first}–${last}`))
      .join(", "),
    actor,
    timeText(erasedAt),
    reason,
  ]);
  return html`<p>An erased event keeps its place, type, times and actor. Its content is gone. An erasure that was made in the period is listed even if its events are older.</p>
${table(["Session", "Events", "By", "Sealed", "Reason"], rows, erasureCount)}`;
}

function purgesOf({ found: { purges, purgeCount } }: CoverFacts): Html {
  if (purgeCount === 0) return html`<p>The bundle records no purge.</p>`;
  const rows = purges.map(({ sessionId, actor, purgedAt, seq, sealedSeq }) => [
    sessionId,
    actor,
    timeText(purgedAt),
    formatCount(seq),
    formatCount(seq - sealedSeq),
  ]);
  return html`<p>A purged session was destroyed whole. Only its seals are left.</p>
${table(["Session", "By", "Sealed", "Events", "Never sealed"], rows, purgeCount, 3)}`;
}

function gapsOf({ manifest: { unsealable, counts } }: CoverFacts): Html | false {
  const { missing = 0 } = counts ?? {};
  const { count = 0, sessions = [] } = unsealable ?? {};
  return (
    missing + count > 0 &&
    html`<p class="warning"><b>This bundle is incomplete, and will not verify.</b>
${missing > 0 && `The service has lost ${plural(missing, "sealed event")}, which the totals count as whole.`}
${count > 0 && `The service found damage in ${plural(count, "session")}, and could not seal the newest events there: ${sessions.join(", ")}${count > sessions.length ? " and more" : ""}.`}</p>`
  );
}

function unsealedOf({ manifest: { filter }, sealed }: CoverFacts): Html {
  const isOpen = (filter.to ?? Number.POSITIVE_INFINITY) > sealed.to;
  return html`<p>An event is sealed some minutes after it arrives. Whatever was not sealed by ${timeText(sealed.to)} is not here, and a bundle cannot tell how much that is.
${isOpen && "The period that was asked for had not ended by then."}</p>`;
}

const style = html`body { font: 15px/1.45 system-ui, sans-serif; color: #111; background: #fff; max-width: 50em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.7em; margin: 0 }
h2 { font-size: 1.1em; margin: 1.4em 0 .4em; border-bottom: 1px solid #111; break-after: avoid }
p, ul, pre { margin: .5em 0 }
dl { display: grid; grid-template-columns: 10em 1fr; gap: .2em 1em }
dt { font-weight: 600 }
dd { margin: 0 }
table { width: 100%; border-collapse: collapse; font-size: .93em }
th, td { padding: .25em .8em .25em 0; border-bottom: 1px solid #ccc; text-align: left; vertical-align: top; min-width: 4.5em }
th { overflow-wrap: normal }
tr, li, pre { break-inside: avoid }
.count { text-align: right; font-variant-numeric: tabular-nums }
.warning { border: 2px solid #a00; padding: .6em }
code, pre { font: .9em ui-monospace, monospace; white-space: pre-wrap }
@page { margin: 18mm }
@media print { body { font-size: 10pt; max-width: none; margin: 0; padding: 0 } }`;

export function coverSheet(facts: CoverFacts): string {
  const { manifest, sealed, found } = facts;
  const { id = "", actor, createdAt } = manifest;
  const { origin, size = 0, root } = found.checkpoint ?? {};
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Audit bundle ${id}</title>
<style>
${style}
</style>
<h1>Audit bundle</h1>
<p>What a team’s AI agents did, as Trajectory recorded it. This sheet is a summary, and proves nothing until the bundle has been <a href="#check">checked</a>.</p>
${gapsOf(facts)}
<dl>
${periodOf(facts)}
<dt>Scope</dt><dd>Every project and session of the deployment, with no filter</dd>
<dt>Export</dt><dd><code>${id}</code></dd>
<dt>Started</dt><dd>${createdAt !== undefined && `${timeText(createdAt)}, `}by <bdi>${actor}</bdi></dd>
<dt>Ledger</dt><dd><code>${origin}</code>, at size ${formatCount(size)}, with the root <code>${root}</code></dd>
</dl>
<h2>Totals of the period covered</h2>
${totalsOf(facts)}
<h2>Erased</h2>
${erasuresOf(facts)}
<h2>Purged</h2>
${purgesOf(facts)}
<h2>Not yet sealed</h2>
${unsealedOf(facts)}
<h2>What a passed check shows</h2>
<ul>
<li>The bundle holds every event that was sealed in the period covered, unchanged and in order, and no other.</li>
<li>The only exceptions are the erasures and purges above, and the signed ledger records each of them.</li>
</ul>
<h2>What it does not show</h2>
<ul>
<li>That an agent reported all that it did, or reported it truthfully.</li>
<li>Anything about events that were sealed at other times, or changed before their first seal.</li>
<li>What an erased or purged event said, or that the reason given for erasing it is true.</li>
<li>That the holder of the signing key kept only one history. Checkpoints kept outside the service show that.</li>
${reachesPastPeriod(manifest.filter, sealed) && html`<li>That the ledger’s dates are right. The bundle reaches past its period, because the service was off or its clock was wrong.</li>`}
</ul>
<h2 id="check">How to check it</h2>
<p>Use the verifier key that was set aside when the service was deployed, never one that came with the bundle. BUNDLE is this folder, or its .zip file. The check needs no network.</p>
<pre>trajectory verify BUNDLE --verifier-key KEY --report tables</pre>
<p>If it passes, it writes this sheet afresh into <code>tables</code>, with the approvals, the files changed and the commands run as CSV files. To check without that program, use <code>examples/verify.py</code> from Trajectory’s source, which is short enough to read. It checks the events and the ledger, but not what this sheet says of them.</p>
<pre>python3 verify.py BUNDLE KEY</pre>
</html>
`.text;
}
