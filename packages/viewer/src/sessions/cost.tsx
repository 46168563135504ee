import { type Amount, estimateNote, formatCost, formatCount } from "@trajectory/core";
import type { VNode } from "preact";

/** A cost, which says when pointed at what kind of figure it is and what it leaves out. */
export function CostText({ cost }: { cost: (Amount & { prices_as_of: string }) | undefined }): VNode {
  if (!cost || (cost.cost_usd === null && cost.unpriced_tokens <= 0))
    return (
      <span class="muted" title="No usage was recorded.">
        unknown
      </span>
    );
  const left =
    cost.unpriced_tokens > 0
      ? ` It leaves out ${formatCount(cost.unpriced_tokens)} tokens with no price.`
      : "";
  return <span title={`Cost is ${estimateNote(cost.prices_as_of)}.${left}`}>{formatCost(cost)}</span>;
}
