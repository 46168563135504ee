import pMap from "p-map";
import { type Access, type RecordedEvent, trailId } from "../../events/event.ts";
import { dayOf } from "../../events/period.ts";
import type { Backends } from "../../ports/backends.ts";
import type { Summary } from "../../session/summary.ts";
import { type Channel, channelOf, countEvent, emptyTally } from "../../session/tally.ts";
import { type StoredTokens, TokenTable } from "../../session/token-table.ts";
import type { Follower, Pass, Slice } from "../follower.ts";
import type { DayCounts, StatsRow } from "./formats.ts";
import { statsKey, statsRowsAtOnce, updateStatsRow } from "./row.ts";
import { addCounts, type NamedCounts } from "./subtotal.ts";

/** What one event adds to its day. */
interface Increment {
  seq: number;
  actor: string;
  opensSession: boolean;
  channel: Channel;
  counts: NamedCounts;
  tokens: StoredTokens;
}

/** Keeps a row of counts for each session and day. */
export function statsFollower(backends: Backends): Follower {
  function pass({ head, generation, session }: Slice): Pass {
    const { sessionId, access } = head;
    if (sessionId === trailId) return {};
    const days = new Map<string, Increment[]>();
    const save = ([day, increments]: [string, Increment[]]): Promise<void> =>
      updateStatsRow(backends, statsKey(sessionId, day), (row) =>
        countInto(row, access, generation, increments),
      );
    return {
      add(record) {
        // What a fork inherited was counted in its parent.
        if (record.header.sessionId !== sessionId) return;
        const day = dayOf(record.header.timestamp);
        const increment = incrementOf(record.event, session.summary);
        if (!days.get(day)?.push(increment)) days.set(day, [increment]);
      },
      async store() {
        await pMap(days, save, { concurrency: statsRowsAtOnce });
      },
    };
  }

  return {
    version: "statistics 3",
    follow: pass,
    // A row tells a rebuild by its generation.
    rebuild: pass,
  };
}

function incrementOf(event: RecordedEvent, summary: Summary): Increment {
  const tally = emptyTally();
  countEvent(tally, event);
  const channel = channelOf(event.data);
  const { seq, actor, access } = event;
  return {
    seq,
    actor,
    opensSession: access !== undefined,
    channel,
    counts: addCounts(
      {},
      { ...tally[channel], ...summary.lastAdjustment, erased_events: event.erased ? 1 : 0 },
    ),
    tokens: summary.lastBilled,
  };
}

/**
 * The row with these increments counted, or undefined if there is nothing to add. After a crash, or from two
 * functions at once, the same records come again, so each generation's counts say how far they reach.
 */
function countInto(
  row: StatsRow | undefined,
  access: Access,
  generation: number,
  increments: Increment[],
): StatsRow | undefined {
  const latest = row?.recounted ?? row?.counted;
  if (latest && latest.generation > generation) return undefined;
  const counts = latest?.generation === generation ? latest : { generation, through: 0, actors: [] };
  const uncounted = increments.filter(({ seq }) => seq > counts.through);
  if (uncounted.length === 0) return undefined;
  for (const increment of uncounted) add(counts, increment);
  if (row && counts.through < row.counted.through) return { ...row, recounted: counts };
  return { access, counted: counts, revision: (row?.revision ?? 0) + 1, rolledUp: row?.rolledUp };
}

function add(day: DayCounts, { seq, actor, opensSession, channel, counts, tokens }: Increment): void {
  const own = day.actors.find((known) => known.actor === actor) ?? { actor, sessions: 0, events: 0 };
  if (own.events++ === 0) day.actors.push(own);
  if (opensSession) own.sessions++;
  own[channel] = addCounts(own[channel] ?? {}, counts);
  if (tokens.length > 0)
    own.tokens = { ...own.tokens, [channel]: new TokenTable().add(own.tokens?.[channel]).add(tokens).stored };
  day.through = seq;
}
