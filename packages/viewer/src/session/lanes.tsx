import type { SeqRange } from "@trajectory/core/events";
import type { VNode } from "preact";
import type { Hue, Tick } from "./ticks.ts";
import { lengthOf } from "./zoom.ts";

export const laneNames = ["User", "Agent", "Tools", "Other"];

/** Later hues are drawn over earlier ones. */
const lanes: Record<Hue, number> = { user: 0, agent: 1, tool: 2, plain: 3, approval: 3, bad: 3 };
const width = 1000;
const columnsMax = 250;

interface LanesProps {
  range: SeqRange;
  ticks: Tick[];
  /** Only samples are known, so each bar is the fraction of a hue in one column's sample. */
  sampledColumns?: number;
}

/** One path for each hue, however many events there are. */
export function Lanes({ range, ticks, sampledColumns }: LanesProps): VNode {
  const columns = Math.min(sampledColumns ?? columnsMax, lengthOf(range));
  const groups = Array.from({ length: columns }, (): Tick[] => []);
  for (const tick of ticks)
    groups[Math.floor(((tick.seq - range.first) * columns) / lengthOf(range))]?.push(tick);
  const step = width / columns;
  const bars = (hue: Hue, faint: boolean): string =>
    groups
      .map((group, column) => {
        const count = group.filter((tick) => tick.hue === hue && tick.faint === faint).length;
        if (count === 0) return "";
        const height = sampledColumns ? 2 + (6 * count) / group.length : 8;
        return `M${column * step} ${lanes[hue] * 10 + 9}v${-height}h${step - Math.min(2, step / 4)}v${height}z`;
      })
      .join("");
  return (
    <svg viewBox={`0 0 ${width} 40`} preserveAspectRatio="none" aria-hidden="true">
      {(Object.keys(lanes) as Hue[]).flatMap((hue) =>
        [true, false].map((faint) => (
          <path key={`${hue} ${faint}`} class={faint ? `${hue} faint` : hue} d={bars(hue, faint)} />
        )),
      )}
    </svg>
  );
}
