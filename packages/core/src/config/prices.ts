import * as z from "zod";
import { isObject } from "../base/json/value.ts";

const rate = z
  .number("must be a number of dollars for a million tokens, such as 2.5")
  .min(0, "a price cannot be negative")
  .max(1_000_000, "a price cannot be over 1,000,000 dollars for a million tokens");

/** A cache rate that is left out is that of input, and `cache_write_1h` that of `cache_write`. */
const priceSchema = z.strictObject({
  input: rate,
  cache_read: rate.optional(),
  cache_write: rate.optional(),
  cache_write_1h: rate.optional(),
  output: rate,
});

export type Price = z.output<typeof priceSchema>;
export type PricesConfig = Record<string, Price>;

/** The form in which the names of models are compared. */
export const modelKey = (name: string): string => name.trim().toLowerCase();

/** Zod drops a key named `__proto__`. Names match in any letter case, so it is kept in capitals. */
function withProtoKept(prices: PricesConfig): unknown {
  if (!isObject(prices)) return prices;
  return Object.fromEntries(
    Object.entries(prices).map(([name, price]) => [name === "__proto__" ? "__PROTO__" : name, price]),
  );
}

export const pricesSchema = z.preprocess(
  withProtoKept,
  z.record(z.string(), priceSchema).superRefine((prices, context) => {
    const seen = new Set<string>();
    for (const name of Object.keys(prices)) {
      const message = "this model has two prices, since names match in any letter case";
      if (seen.has(modelKey(name))) context.addIssue({ code: "custom", path: [name], message });
      seen.add(modelKey(name));
    }
  }),
);
