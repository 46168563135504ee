import { limits } from "../base/limits.ts";
import type { Amount } from "../base/money.ts";
import type { PricesConfig } from "../config/prices.ts";
import type { MarkedRecord } from "../events/record.ts";
import { TokensByModel } from "../session/models.ts";
import { isBookkeeping, Prompts } from "../session/story.ts";
import { channelOf, countEvent, emptyTally, tokenChannel } from "../session/tally.ts";
import { TokenTable } from "../session/token-table.ts";
import { addUsage, emptyUsage } from "../session/vocabulary/usage.ts";
import { type Cost, costOf, type ModelCost, sessionCost } from "./cost.ts";

export type RunsQuery = {
  /** The first seq of each run, ascending. A run ends where the next begins. */
  runs: number[];
  /** The runs are the session's turns instead. The first begins at seq 1, and each later one at its prompt. */
  turns?: boolean;
  /** `own` counts what the report does. `line` counts the active line, with what a fork inherited. */
  events: "own" | "line";
};

export interface RunCost extends Amount {
  first_seq: number;
  models: string[];
  input_tokens: number;
  output_tokens: number;
  /** From the first thing that was said or done in it to the last. */
  duration_ms: number;
}

export interface CostOfRuns extends Cost {
  models: ModelCost[];
  runs: RunCost[];
}

class Run {
  readonly main = new TokenTable();
  readonly logs = new TokenTable();
  /** The models that its events name, which may have recorded no usage. */
  readonly named = new Set<string>();
  times: [earliest: number, latest: number] | undefined;

  constructor(readonly firstSeq: number) {}

  noteTime(time: number): void {
    const [earliest, latest] = this.times ?? [time, time];
    this.times = [Math.min(earliest, time), Math.max(latest, time)];
  }

  async priced(channel: "main" | "logs", config: PricesConfig): Promise<RunCost> {
    const { cost_usd, unpriced_tokens, models } = await costOf(this[channel].stored, config);
    const { input_tokens, output_tokens } = models.reduce((sum, row) => addUsage(sum, row), emptyUsage());
    const billed = models.flatMap(({ model }) => model ?? []);
    const [earliest, latest] = this.times ?? [0, 0];
    return {
      first_seq: this.firstSeq,
      cost_usd,
      unpriced_tokens,
      models: billed.length > 0 ? billed : [...this.named],
      input_tokens,
      output_tokens,
      duration_ms: latest - earliest,
    };
  }
}

/** What a session cost, and each run of its events, from all of its records in order. */
export async function costOfRuns(
  blocks: AsyncIterable<MarkedRecord[]>,
  { runs: starts, turns, events }: RunsQuery,
  config: PricesConfig,
): Promise<CostOfRuns> {
  const models = new TokensByModel();
  const tally = emptyTally();
  const prompts = new Prompts();
  const runs = (turns ? [1] : starts).map((seq) => new Run(seq));
  let promptCount = 0;
  let at = -1;
  for await (const block of blocks) {
    for (const { record, inherited, restoredAway } of block) {
      const { event } = record;
      if (turns && prompts.begins(event) && promptCount++ > 0) runs.push(new Run(event.seq));
      const leftOut = events === "own" ? inherited : restoredAway;
      const billed = models.add(event, { inherited: leftOut });
      if (leftOut) continue;
      countEvent(tally, event);
      while (event.seq >= (runs[at + 1]?.firstSeq ?? Number.POSITIVE_INFINITY)) at++;
      const run = runs[at];
      if (!run) continue;
      run[channelOf(event.data)].add(billed);
      // A fork, a restore or an erasure made weeks later is not time that the agent spent.
      if (!isBookkeeping(event, true) && !event.type.startsWith("session.") && !event.verified)
        run.noteTime(event.timestamp);
      const model = event.type.startsWith("agent.") || event.type === "tool.call" ? models.of(event) : null;
      if (model !== null && run.named.size < limits.sessionModelsMax) run.named.add(model);
    }
  }
  const channel = tokenChannel(tally);
  const whole = await costOf(models.tokens(channel), config);
  const priced: RunCost[] = [];
  for (const run of runs) priced.push(await run.priced(channel, config));
  return { ...sessionCost(whole), models: whole.models, runs: priced };
}
