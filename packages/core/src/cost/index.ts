/** What tokens cost. */

export type { Cost, ModelCost } from "./cost.ts";
export { priceTable } from "./rates.ts";
export type { CostOfRuns, RunCost } from "./runs.ts";
export { amountShape, costShape, modelCostSchema } from "./schema.ts";
