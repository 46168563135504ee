import { type Amount, estimateNote, formatCost, formatCount } from "@trajectory/core";
import type { VNode } from "preact";

type DatedCost = Amount & { prices_as_of: string };

/** What kind of figure a cost is, and what it leaves out. */
export function costNote({ unpriced_tokens, prices_as_of }: DatedCost): string {
  const left =
    unpriced_tokens > 0 ? ` It leaves out ${formatCount(unpriced_tokens)} tokens with no price.` : "";
  return `Cost is ${estimateNote(prices_as_of)}.${left}`;
}

/** A cost, which shows its note when pointed at. */
export function CostText({ cost }: { cost: DatedCost | undefined }): VNode {
  if (!cost || (cost.cost_usd === null && cost.unpriced_tokens <= 0))
    return (
      <span class="muted" title="No usage was recorded.">
        unknown
      </span>
    );
  return <span title={costNote(cost)}>{formatCost(cost)}</span>;
}
