import type { Amount } from "../base/money.ts";
import type { PricesConfig } from "../config/prices.ts";
import type { MarkedRecord } from "../events/record.ts";
import { TokensByModel } from "../session/models.ts";
import { channelOf, countEvent, emptyTally, tokenChannel } from "../session/tally.ts";
import { TokenTable } from "../session/token-table.ts";
import { type Cost, costOf, type ModelCost, sessionCost } from "./cost.ts";

export type RunsQuery = {
  /** The first seq of each run, ascending. A run ends where the next begins. */
  runs: number[];
  /** `own` counts what the report does. `line` counts the active line, with what a fork inherited. */
  events: "own" | "line";
};

export interface CostOfRuns extends Cost {
  models: ModelCost[];
  runs: (Amount & { first_seq: number })[];
}

/** What a session cost, and each run of its events, from all of its records in order. */
export async function costOfRuns(
  blocks: AsyncIterable<MarkedRecord[]>,
  { runs, events }: RunsQuery,
  config: PricesConfig,
): Promise<CostOfRuns> {
  const models = new TokensByModel();
  const tally = emptyTally();
  const tables = runs.map((first_seq) => ({ first_seq, main: new TokenTable(), logs: new TokenTable() }));
  let at = -1;
  for await (const block of blocks) {
    for (const { record, inherited, restoredAway } of block) {
      const { event } = record;
      const leftOut = events === "own" ? inherited : restoredAway;
      const billed = models.add(event, { inherited: leftOut });
      if (leftOut) continue;
      countEvent(tally, event);
      while (event.seq >= (runs[at + 1] ?? Number.POSITIVE_INFINITY)) at++;
      tables[at]?.[channelOf(event.data)].add(billed);
    }
  }
  const channel = tokenChannel(tally);
  const whole = await costOf(models.tokens(channel), config);
  const priced = tables.map(async (run) => {
    const { cost_usd, unpriced_tokens } = await costOf(run[channel].stored, config);
    return { first_seq: run.first_seq, cost_usd, unpriced_tokens };
  });
  return { ...sessionCost(whole), models: whole.models, runs: await Promise.all(priced) };
}
