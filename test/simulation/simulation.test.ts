import { describe, expect, it } from "vitest";
import { sabotages, simulate } from "./simulate.ts";

const seedsFrom = (first: number, count: number) => Array.from({ length: count }, (_, i) => first + i);

it.each([1, 101, 201])("holds every invariant for a hundred seeds from %i", async (first) => {
  const totals = { purged: 0, bundles: 0, erasures: 0 };
  for (const seed of seedsFrom(first, 100)) {
    const { violations, purged, bundles, erasures } = await simulate(seed);
    expect(violations, `npm run simulate -- --first ${seed} --seeds 1`).toEqual([]);
    totals.purged += purged;
    totals.bundles += bundles;
    totals.erasures += erasures;
  }
  expect(totals.purged).toBeGreaterThan(0);
  expect(totals.bundles).toBeGreaterThan(0);
  expect(totals.erasures).toBeGreaterThan(0);
});

it("replays a seed exactly", async () => {
  for (const seed of seedsFrom(1, 10)) expect(await simulate(seed)).toEqual(await simulate(seed));
});

describe("fails without", () => {
  it.each([
    ["the put's condition", /was not the next/],
    ["the id check", /stored twice/],
    ["the expiry of remembered heads", /was not the next|after its purge/],
    ["the trim delay", /was not the next|after its purge/],
    ["the notes of forks", /(serves|took in) .* which was erased/],
    ["the erasure of old versions", /the object .* which was erased/],
    ["the rebuild after an erasure", /an answer .* which was erased/],
  ])("%s", async (safeguard, harm) => {
    let found: string | undefined;
    for (let seed = 1; seed <= 2000 && !found; seed++) {
      found = (await simulate(seed, sabotages[safeguard])).violations.find((violation) =>
        harm.test(violation),
      );
    }
    expect(found).toMatch(harm);
  });
});
