import { estimateNote, formatCount } from "@trajectory/core";
import type { ModelCost } from "@trajectory/core/cost";
import { cellText } from "./table.ts";

/** What goes under a table of costs: what kind of figure they are, and how to price what they leave out. */
export function costNotes(pricesAsOf: string | undefined, models: readonly ModelCost[] = []): string[] {
  if (pricesAsOf === undefined) return ["This server is too old to give costs."];
  const unpriced = models.filter(({ unpriced_tokens }) => unpriced_tokens > 0);
  return [
    `Cost is ${estimateNote(pricesAsOf)}.`,
    ...unpriced.map(({ model, unpriced_tokens, price_config = "" }) =>
      model === null
        ? `It leaves out ${formatCount(unpriced_tokens)} tokens of no known model. Name it in data.model, or in the session's config.model.`
        : `It leaves out ${formatCount(unpriced_tokens)} tokens of ${cellText(model, 200)}. Add under prices in the config: ${cellText(price_config, 2000)}`,
    ),
  ];
}
