import type { Caller } from "../../auth/caller.ts";
import { mayRead } from "../../auth/permissions.ts";
import { limits } from "../../base/limits.ts";
import { sumAmounts } from "../../base/money.ts";
import type { Config } from "../../config/config.ts";
import { type Cost, costOf, sessionCost } from "../../cost/cost.ts";
import { priceTable } from "../../cost/rates.ts";
import type { Listing } from "../entry.ts";
import type { Catalog } from "./catalog.ts";
import type { CostWithSubagents } from "./session.ts";

interface Parts {
  catalog: Catalog;
  config: Config;
}

export async function listedCost({ catalog, config }: Parts, id: string, listing: Listing): Promise<Cost> {
  return sessionCost(await costOf(await catalog.tokens.of(id, listing), config.prices, listing.counters));
}

/** A session's cost with that of the subagents that the caller may read, and of theirs. */
export async function costWithSubagents(
  parts: Parts,
  caller: Caller,
  id: string,
): Promise<CostWithSubagents> {
  const root = (await parts.catalog.get(id))?.listing;
  // Parents are claimed by clients, and so may form a circle. A map visits each session once, even as it grows.
  const family = new Map<string, Listing>(root ? [[id, root]] : []);
  const costs: Cost[] = [];
  let complete = true;
  for (const [parentId, parent] of family) {
    costs.push(await listedCost(parts, parentId, parent));
    if (parent.fromTelemetry || !complete) continue;
    for await (const { entry } of parts.catalog.children(parentId)) {
      const { access, summary } = entry.listing;
      if (summary.relation !== "subagent" || !mayRead(caller, { sessionId: entry.id, access })) continue;
      complete = family.size <= limits.subagentsMax;
      if (!complete) break;
      family.set(entry.id, entry.listing);
    }
  }
  return {
    ...sumAmounts(costs),
    prices_as_of: priceTable.date,
    subagents: Math.max(0, costs.length - 1),
    complete,
  };
}
