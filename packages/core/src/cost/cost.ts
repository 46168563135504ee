import { type Amount, roundDollars, sumAmounts } from "../base/money.ts";
import type { Price, PricesConfig } from "../config/prices.ts";
import { halfHourMs, type StoredTokens, type TokenRow } from "../session/token-table.ts";
import { addTokens, addUsage, emptyUsage, type Usage } from "../session/vocabulary/usage.ts";
import { loadRates, priceTable } from "./rates.ts";

export interface ModelCost extends Usage, Amount {
  model: string | null;
  /** For a model with unpriced tokens: the line under `prices` in the config that would price it. */
  price_config?: string;
}

export interface Cost extends Amount {
  /** The date of the price table. */
  prices_as_of: string;
}

export interface CostByModel extends Cost {
  cache_write_tokens: number;
  models: ModelCost[];
}

/** The totals that some tokens should add up to. */
export type Counted = Pick<Usage, "input_tokens" | "output_tokens"> & Partial<Usage>;

/**
 * What tokens cost at list prices. Whatever `counted` has beyond them was counted before models were stored, and is
 * unpriced.
 */
export async function costOf(
  tokens: StoredTokens,
  config: PricesConfig,
  counted?: Counted,
): Promise<CostByModel> {
  const ratesOf = tokens.some(([model]) => model !== null) ? await loadRates(config) : undefined;
  const models = withUnstored(tokens, counted).map(([model, ...rows]): ModelCost => {
    const amounts = rows.map((row) =>
      rowAmount(row, model === null ? undefined : ratesOf?.(model, row[0] * halfHourMs, row[1])),
    );
    const amount = sumAmounts(amounts);
    const unpriced = model !== null && amount.unpriced_tokens > 0;
    return { model, ...usageIn(rows), ...amount, ...(unpriced && { price_config: priceLine(model) }) };
  });
  // A client may take back more than it recorded, which must not hide another model's unpriced tokens.
  const total = sumAmounts(
    models.map((row) => ({ ...row, unpriced_tokens: Math.max(0, row.unpriced_tokens) })),
  );
  const cache_write_tokens = models.reduce((sum, row) => addTokens(sum, row.cache_write_tokens), 0);
  return { ...total, prices_as_of: priceTable.date, cache_write_tokens, models };
}

/** The cost of a whole session, which retractions cannot bring below zero. */
export function sessionCost({ cost_usd, unpriced_tokens, prices_as_of }: Cost): Cost {
  return { cost_usd: cost_usd && Math.max(0, cost_usd), unpriced_tokens, prices_as_of };
}

function usageIn(rows: TokenRow[]): Usage {
  const sum = emptyUsage();
  for (const [, , input_tokens = 0, output_tokens = 0, cache_read_tokens = 0, cache_write_tokens = 0] of rows)
    addUsage(sum, { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens });
  return sum;
}

function withUnstored(tokens: StoredTokens, counted: Counted | undefined): StoredTokens {
  if (!counted) return tokens;
  const stored = usageIn(tokens.flatMap(([, ...rows]) => rows));
  const beyond = (name: keyof Usage): number => Math.max(0, (counted[name] ?? 0) - stored[name]);
  if (beyond("input_tokens") + beyond("output_tokens") === 0) return tokens;
  const [, ...unnamed] = tokens.find(([model]) => model === null) ?? [null];
  const row: TokenRow = [0, 0, beyond("input_tokens"), beyond("output_tokens"), beyond("cache_read_tokens")];
  return [...tokens.filter(([model]) => model !== null), [null, ...unnamed, row]];
}

/** A model with no rate for its cache bills those tokens as input. Tokens with no rate at all are unpriced. */
function rowAmount(row: TokenRow, rates: Partial<Price> = {}): Amount {
  const [, , input = 0, output = 0, read = 0, written = 0, writtenForHour = 0, cacheApart = 0] = row;
  const writeRate = rates.cache_write ?? rates.input;
  const kinds = [
    [input + cacheApart - read - written, rates.input],
    [read, rates.cache_read ?? rates.input],
    [written - writtenForHour, writeRate],
    [writtenForHour, rates.cache_write_1h ?? writeRate],
    [output, rates.output],
  ] as const;
  return sumAmounts(
    kinds
      .filter(([count]) => count !== 0)
      .map(([count, rate]) =>
        rate === undefined
          ? { cost_usd: null, unpriced_tokens: count }
          : { cost_usd: roundDollars((count * rate) / 1e6), unpriced_tokens: 0 },
      ),
  );
}

/** The rates are words, so that the config refuses the line until they are filled in. */
export function priceLine(model: string): string {
  const plain = /^(?!(?:null|true|false)$)[a-z][\w./-]*$/i.test(model);
  return `${plain ? model : JSON.stringify(model)}: { input: USD, cache_read: USD, cache_write: USD, output: USD }`;
}
