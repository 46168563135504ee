import * as z from "zod";

export const amountShape = {
  cost_usd: z
    .number()
    .nullable()
    .describe("An estimate at list prices, without the unpriced tokens. Null if no token has a price."),
  unpriced_tokens: z.number().describe("Tokens that have no price."),
};

export const costShape = {
  ...amountShape,
  prices_as_of: z.string().describe("The date of the price table."),
};

export const modelCostSchema = z.object({
  model: z.string().nullable(),
  input_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
  output_tokens: z.number(),
  ...amountShape,
  price_config: z.string().optional().describe("The line under `prices` in the config that would price it."),
});
