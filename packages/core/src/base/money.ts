import { formatCount } from "./text.ts";

/** What some tokens cost. `cost_usd` leaves out the unpriced ones, and is null if none has a price. */
export interface Amount {
  cost_usd: number | null;
  unpriced_tokens: number;
}

/** Takes away the noise of binary fractions, so that 0.1 + 0.2 passes a limit of 0.3. */
export const roundDollars = (dollars: number): number => Number(dollars.toFixed(10)) || 0;

export function sumAmounts(amounts: readonly Amount[]): Amount {
  const known = amounts.flatMap(({ cost_usd }) => cost_usd ?? []);
  return {
    cost_usd: known.length > 0 ? roundDollars(known.reduce((sum, dollars) => sum + dollars)) : null,
    unpriced_tokens: amounts.reduce((sum, { unpriced_tokens }) => sum + unpriced_tokens, 0),
  };
}

/** `$1,234.50`, or `$0.0042` for less than a dollar. Only nothing is shown as nothing. */
function formatDollars(dollars: number): string {
  if (dollars < 0) return `-${formatDollars(-dollars)}`;
  if (dollars > 0 && dollars < 0.0001) return "<$0.0001";
  const [whole, fraction = ""] = dollars.toFixed(dollars < 1 ? 4 : 2).split(".");
  return `$${formatCount(Number(whole))}.${fraction.replace(/(?<=\d\d)0+$/, "")}`;
}

/** A `+` says that some tokens have no price. An older server's answer has no amount. */
export function formatCost({ cost_usd = null, unpriced_tokens = 0 }: Partial<Amount> = {}): string {
  if (cost_usd === null) return unpriced_tokens > 0 ? "unpriced" : "unknown";
  return formatDollars(cost_usd) + (unpriced_tokens > 0 ? "+" : "");
}

/** Goes with every cost that is shown. */
export const estimateNote = (pricesAsOf: string): string => `an estimate at list prices of ${pricesAsOf}`;
