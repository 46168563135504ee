import pMap from "p-map";
import { type RecordedEvent, trailId } from "../../events/event.ts";
import { dayOf } from "../../events/period.ts";
import type { LogRecord } from "../../events/record.ts";
import type { Backends } from "../../ports/backends.ts";
import type { Commit } from "../../ports/commits.ts";
import { counterNames } from "../../session/counters.ts";
import { type Channel, channelOf, countEvent, emptyTally } from "../../session/tally.ts";
import { statsLimits } from "./limits.ts";
import { type StatsRow, statsKey, updateStatsRow } from "./row.ts";
import { addCounts } from "./subtotal.ts";

interface Counted {
  seq: number;
  actor: string;
  opensSession: boolean;
  channel: Channel;
  counters: number[];
}

function counted(event: RecordedEvent): Counted {
  const tally = emptyTally();
  countEvent(tally, event);
  const channel = channelOf(event.data);
  return {
    seq: event.seq,
    actor: event.actor,
    opensSession: event.access !== undefined,
    channel,
    counters: counterNames.map((name) => tally[channel][name]),
  };
}

/**
 * Adds a stretch of one session's records to the team's statistics. After a crash, or from two functions
 * at once, the same records come again, so each row knows how far it has counted.
 */
export class StatsTally {
  readonly #days = new Map<string, Counted[]>();

  constructor(
    private readonly backends: Backends,
    private readonly head: Commit,
  ) {}

  add(record: LogRecord): void {
    const { sessionId, timestamp } = record.header;
    if (sessionId !== this.head.sessionId || sessionId === trailId) return;
    const day = dayOf(timestamp);
    if (!this.#days.get(day)?.push(counted(record.event))) this.#days.set(day, [counted(record.event)]);
  }

  async flush(): Promise<void> {
    const { backends, head } = this;
    const save = ([day, events]: [string, Counted[]]): Promise<unknown> =>
      updateStatsRow(
        backends,
        statsKey(head.sessionId, day),
        (row = { access: head.access, through: 0, actors: [] }) => {
          for (const event of events) if (event.seq > row.through) addTo(row, event);
          return row;
        },
      );
    await pMap(this.#days, save, { concurrency: statsLimits.rowsAtOnce });
  }
}

function addTo(row: StatsRow, { seq, actor, opensSession, channel, counters }: Counted): void {
  const counts = row.actors.find((known) => known.actor === actor) ?? { actor, sessions: 0, events: 0 };
  if (counts.events++ === 0) row.actors.push(counts);
  if (opensSession) counts.sessions++;
  counts[channel] = addCounts(counts[channel], counters);
  row.through = seq;
}
