import type { Access } from "../../events/event.ts";
import { type RowFormat, versioned } from "../../ports/documents.ts";
import type { Channel } from "../../session/tally.ts";
import type { StoredTokens } from "../../session/token-table.ts";
import { mapCounts, type NamedCounts, named, type Subtotal } from "./subtotal.ts";

export interface ActorCounts extends Partial<Record<Channel, NamedCounts>> {
  actor: string;
  sessions: number;
  events: number;
  tokens?: Partial<Record<Channel, StoredTokens>>;
}

/** What one generation of the projector has counted of a session's day. */
export interface DayCounts {
  generation: number;
  /** The newest record that is counted. */
  through: number;
  actors: ActorCounts[];
}

/** What a session's row had contributed to its roll-up at one revision. */
export interface Contribution<Counts = NamedCounts> {
  revision: number;
  subtotals: Subtotal<Counts>[];
}

/** What one session's own events of one day add up to. */
export interface StatsRow {
  access: Access;
  counted: DayCounts;
  /** Rises whenever `counted` changes. */
  revision: number;
  /** A rebuild's counts. They replace `counted` once they reach as far, so totals never dip meanwhile. */
  recounted?: DayCounts;
  rolledUp?: Contribution;
}

/**
 * The sum of one day's session rows, each as it was when last added. No transaction covers both kinds of row, so
 * a contribution is first noted here, in the same write as the sum, and is dropped once its own row records it.
 */
export interface Rollup<Counts = NamedCounts> {
  subtotals: Subtotal<Counts>[];
  unrecorded: [sessionId: string, Contribution<Counts>][];
}

/** Version 1 stored counts by position, in this order. Purged sessions' rows are never rebuilt, so it must stay. */
const countersV1 = [
  "user_messages",
  "tool_calls",
  "tool_results",
  "tool_failures",
  "approvals_requested",
  "approvals_denied",
  "errors",
  "input_tokens",
  "cache_read_tokens",
  "output_tokens",
];
const columnsV1 = ["sessions", "events", ...countersV1];

interface ContributionV1 {
  through: number;
  shares: Subtotal<number[]>[];
}

interface StatsRowV1 {
  access: Access;
  through: number;
  actors: (Omit<ActorCounts, Channel> & Partial<Record<Channel, number[]>>)[];
  rolled?: ContributionV1;
}

interface RollupV1 {
  shares: Subtotal<number[]>[];
  taken: [string, ContributionV1][];
}

const storedRowFormat = versioned<StatsRow & Pick<StatsRowV1, "rolled">, StatsRowV1>(
  "A row of the statistics",
  2,
  ({ access, through, actors, rolled }) => ({
    access,
    revision: through,
    counted: {
      generation: 0,
      through,
      actors: actors.map(({ main, logs, ...actor }) => ({
        ...actor,
        main: main && named(countersV1, main),
        logs: logs && named(countersV1, logs),
      })),
    },
    rolled,
  }),
);

/**
 * During an upgrade, release 0.1.0's job may record a contribution, as `rolled`, in a row that already has version 2.
 * Passing over it would add the row to its roll-up a second time.
 */
export const statsRowFormat: RowFormat<StatsRow> = {
  parse(body) {
    const { rolled, ...row } = storedRowFormat.parse(body);
    if (!rolled || rolled.through <= (row.rolledUp?.revision ?? 0)) return row;
    const subtotals = mapCounts(rolled.shares, (counts) => named(columnsV1, counts));
    return { ...row, rolledUp: { revision: rolled.through, subtotals } };
  },
  stringify: storedRowFormat.stringify,
};

/** To fit more in an item, a stored roll-up names its counters once, and holds their values by position. */
const storedRollupFormat = versioned<Rollup<number[]> & { columns: string[] }, RollupV1>(
  "A roll-up of the statistics",
  2,
  ({ shares, taken }) => ({
    columns: columnsV1,
    subtotals: shares,
    unrecorded: taken.map(([id, { through, shares }]) => [id, { revision: through, subtotals: shares }]),
  }),
);

export const rollupFormat: RowFormat<Rollup> = {
  parse(body) {
    const { columns, ...rollup } = storedRollupFormat.parse(body);
    return mapRollup(rollup, (counts) => named(columns, counts));
  },
  stringify(rollup) {
    const columns = new Set<string>();
    const positional = mapRollup(rollup, (counts) => {
      for (const name of Object.keys(counts)) columns.add(name);
      return [...columns].map((name) => counts[name] ?? 0);
    });
    return storedRollupFormat.stringify({ columns: [...columns], ...positional });
  },
};

function mapRollup<From, To>(
  { subtotals, unrecorded }: Rollup<From>,
  change: (counts: From) => To,
): Rollup<To> {
  return {
    subtotals: mapCounts(subtotals, change),
    unrecorded: unrecorded.map(([id, added]) => [
      id,
      { ...added, subtotals: mapCounts(added.subtotals, change) },
    ]),
  };
}
