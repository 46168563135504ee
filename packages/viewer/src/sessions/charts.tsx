import { dayMs, formatCost, formatCount, sumAmounts } from "@trajectory/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer, useRefresh } from "../api/answer.ts";
import { ask } from "../api/http.ts";
import { relaxedPollMs } from "../api/polling.ts";
import type { TeamStats } from "../api/shapes.ts";
import { utcDay } from "../format.ts";
import { Failure } from "../ui/states.tsx";
import { costNote } from "./cost.tsx";
import { type Bar, barsOf } from "./days.ts";

export const periods = { "7": "Last 7 days", "30": "Last 30 days", "90": "Last 90 days", all: "All time" };

const measures: { name: string; hue: string; of(day: TeamStats["totals"]): number }[] = [
  { name: "Events", hue: "user", of: (day) => day.events },
  { name: "Errors and failed calls", hue: "bad", of: (day) => day.errors + day.tool_failures },
  { name: "Denials", hue: "approval", of: (day) => day.approvals_denied },
  { name: "Tokens", hue: "tool", of: (day) => day.input_tokens + day.output_tokens },
];

const labelOf = ({ start, days }: Bar): string =>
  days === 1 ? utcDay(start) : `${utcDay(start)} – ${utcDay(start + (days - 1) * dayMs)}`;

interface ChartProps {
  name: string;
  hue: string;
  bars: Bar[] | undefined;
  /** The figure for one bar, or for all of them. */
  figure?(bar: Bar | undefined): string;
}

function Chart({ name, hue, bars, figure }: ChartProps): VNode {
  const [pointed, setPointed] = useState<Bar>();
  const values = bars?.map(({ value }) => value) ?? [];
  const total = values.reduce((sum, value) => sum + value, 0);
  const most = Math.max(...values);
  const busy = bars
    ?.filter(({ value }) => value > 0)
    .map((bar) => `${labelOf(bar)}: ${figure?.(bar) ?? bar.value}`);
  return (
    <figure class={`card chart ${hue}`}>
      <figcaption>
        <span class="muted">{pointed ? labelOf(pointed) : name}</span>
        <b>{bars ? (figure?.(pointed) ?? formatCount(pointed?.value ?? total)) : "…"}</b>
      </figcaption>
      <div
        class="bars"
        role="img"
        aria-label={`${name}. ${busy?.join(", ") || "None"}`}
        onPointerLeave={() => setPointed(undefined)}
      >
        {bars?.map((bar) => (
          <span key={bar.start} onPointerEnter={() => setPointed(bar)}>
            {bar.value > 0 && <i style={{ height: `${(100 * bar.value) / most}%` }} />}
          </span>
        ))}
      </div>
      <div class="axis">
        <span>{bars?.[0] && utcDay(bars[0].start)}</span>
        <span>Today</span>
      </div>
    </figure>
  );
}

interface ChartsProps {
  period: keyof typeof periods;
  project: string;
  owner: string;
}

export function Charts({ period, project, owner }: ChartsProps): VNode {
  const today = Math.floor(Date.now() / dayMs) * dayMs;
  const from = period === "all" ? undefined : today - (Number(period) - 1) * dayMs;
  const query = { from, project, actor: owner };
  const stats = useAnswer((signal) => ask<TeamStats>("/v1/stats", { query, signal }), [query]);
  useRefresh(stats, relaxedPollMs);
  if (stats.problem) return <Failure problem={stats.problem} retry={stats.reload} />;
  const days = stats.value?.days;
  const first = from ?? Math.min(today - 6 * dayMs, days?.[0] ? Date.parse(days[0].day) : today);
  const barsFor = (of: (day: TeamStats["totals"]) => number): Bar[] | undefined =>
    days &&
    barsOf(
      days.map((day) => ({ day: day.day, value: of(day) })),
      first,
      today,
    );
  const costBars = barsFor((day) => day.cost_usd ?? 0);
  const costOf = (pointed: Bar | undefined): string => {
    const holds = (day: number): boolean =>
      (pointed ? [pointed] : (costBars ?? [])).some(
        (bar) => day >= bar.start && day < bar.start + bar.days * dayMs,
      );
    return formatCost(sumAmounts(days?.filter(({ day }) => holds(Date.parse(day))) ?? []));
  };
  return (
    <div class="charts">
      {measures.map(({ name, hue, of }) => (
        <Chart key={name} name={name} hue={hue} bars={barsFor(of)} />
      ))}
      <Chart name="Estimated cost" hue="tool" bars={costBars} figure={costOf} />
      <p class="muted">
        {stats.value && costNote({ ...stats.value.totals, prices_as_of: stats.value.prices_as_of })}
      </p>
    </div>
  );
}
