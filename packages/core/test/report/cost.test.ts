import { readFileSync } from "node:fs";
import { waitForUpdate } from "@pydantic/genai-prices";
import { describe, expect, it, vi } from "vitest";
import { limits } from "../../src/base/limits.ts";
import { formatCost } from "../../src/base/money.ts";
import { resolveConfig } from "../../src/config/config.ts";
import { costOf } from "../../src/cost/cost.ts";
import { priceTable } from "../../src/cost/rates.ts";
import { lineWriter } from "../../src/exports/scheduled-rows.ts";
import { TokensByModel } from "../../src/session/models.ts";
import { hourSteps, sizeSteps } from "../../src/session/token-table.ts";

const used = (model, usage, time = "2026-03-01T12:00:00Z") => ({
  type: "agent.message",
  timestamp: Date.parse(time),
  data: { model, usage },
});

function cost(events, prices = {}) {
  const models = new TokensByModel();
  for (const [index, event] of events.entries()) models.add({ seq: index + 1, ...event });
  return costOf(models.tokens("main"), resolveConfig({ prices }).prices);
}
const dollars = async (events, prices?) => (await cost(events, prices)).cost_usd;
const small = { input_tokens: 100_000, output_tokens: 10_000 };
const sonnet = "claude-sonnet-4-5";

describe("the bundled table", () => {
  it("is of the version whose date is shown", () => {
    const { version } = JSON.parse(readFileSync("node_modules/@pydantic/genai-prices/package.json", "utf8"));
    expect(priceTable.version, "set priceTable to the new release and its date").toBe(version);
  });

  it("changes no price at a size or an hour that stored tokens cannot tell apart", async () => {
    const [sizes, hours] = [new Set(), new Set()];
    for (const model of (await waitForUpdate()).flatMap(({ models }) => models)) {
      for (const { prices, constraint } of Array.isArray(model.prices) ? model.prices : [model]) {
        for (const rate of Object.values(prices)) for (const { start } of rate.tiers ?? []) sizes.add(start);
        if (constraint?.type !== "time_of_date") continue;
        expect(model.id).toMatch(hourSteps.models);
        for (const time of [constraint.start_time, constraint.end_time])
          hours.add(Date.parse(`1970-01-01T${time}`) / 3_600_000);
      }
    }
    expect(sizes).toEqual(new Set(sizeSteps));
    expect(hours).toEqual(new Set(hourSteps.hours));
  });

  it("prices each kind of token, and never asks the network", async () => {
    const fetched = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("offline"));
    const usage = {
      input_tokens: 1000,
      cache_read_input_tokens: 10_000,
      cache_creation_input_tokens: 3000,
      cache_creation: { ephemeral_1h_input_tokens: 1000 },
      output_tokens: 100,
    };
    expect(await dollars([used(sonnet, usage)])).toBe(
      (1000 * 3 + 3000 + 2000 * 3.75 + 1000 * 6 + 100 * 15) / 1e6,
    );
    expect(fetched).not.toHaveBeenCalled();
    fetched.mockRestore();
  });

  it("takes the tier from each request's size, not from their sum", async () => {
    expect(await dollars([used(sonnet, { input_tokens: 200_000 })])).toBe(0.6);
    expect(await dollars([used(sonnet, { input_tokens: 200_001 })])).toBe(1.200006);
    expect(await dollars([small, small, small].map((usage) => used(sonnet, usage)))).toBe(1.35);
    expect(await dollars([used(sonnet, { iterations: [small, small, small] })])).toBe(1.35);
    expect(await dollars([used(sonnet, { input_tokens: 300_000, output_tokens: 30_000, requests: 3 })])).toBe(
      1.35,
    );
  });

  it("prices the rest of a response at its request's tier", async () => {
    const rest = { input_tokens: 0, output_tokens: 10_000 };
    expect(await dollars([used(sonnet, { input_tokens: 300_000 }), used(sonnet, rest)])).toBe(1.8 + 0.225);
  });

  it("prices a late correction of the kind of cache, and a cache that was left out of the input", async () => {
    const correction = { input_tokens: 0, cache_write_tokens: 100_000, cache_write_1h_tokens: 100_000 };
    const events = [{ input_tokens: 150_000 }, { input_tokens: 1000 }, correction];
    expect(await dollars(events.map((usage) => used(sonnet, usage)))).toBe(0.753);
    expect(await dollars([used(sonnet, { input_tokens: 10, cache_read_tokens: 1000 })])).toBe(0.0003);
  });

  it("prices at the event's date and hour", async () => {
    const large = { input_tokens: 1_000_000 };
    expect(await dollars([used("claude-opus-4-6", large, "2026-03-12T23:59:59Z")])).toBe(10);
    expect(await dollars([used("claude-opus-4-6", large, "2026-03-13T00:00:00Z")])).toBe(5);
    expect(await dollars([used("deepseek-chat", large, "2025-06-01T16:29:59Z")])).toBe(0.27);
    expect(await dollars([used("deepseek-chat", large, "2025-06-01T16:30:00Z")])).toBe(0.135);
  });

  it("bills a cache with no rate as input, and leaves output with no rate unpriced", async () => {
    expect(await dollars([used("gpt-5-pro", { input_tokens: 1000, cache_read_tokens: 400 })])).toBe(0.015);
    expect(await cost([used("openai/text-embedding-3-small", small)])).toMatchObject({
      cost_usd: 0.002,
      unpriced_tokens: 10_000,
    });
  });
});

describe("a model's name", () => {
  const spellings = [
    "Claude-Sonnet-4-5",
    "claude-sonnet-4-5-20250929",
    "claude-sonnet-4-5@20250929",
    "anthropic/claude-sonnet-4-5",
    "anthropic:claude-sonnet-4-5",
    "litellm_proxy/claude-sonnet-4-5",
    "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0",
  ];
  it.each(spellings)("is found as %s, in the table and in the config", async (name) => {
    expect(await dollars([used(name, small)])).toBe(0.45);
    expect(await dollars([used(name, small)], { "CLAUDE-sonnet-4-5": { input: 1, output: 1 } })).toBe(0.11);
  });

  it.each([
    "house-model",
    "__proto__",
    "constructor",
    "ollama/deepseek-r1",
    "deepseek-r1:8b",
    'a: "b" #c',
    "null",
  ])("%s has no price, until the line that is offered is filled in", async (name) => {
    const unpriced = await cost([used(name, small)]);
    expect(unpriced).toMatchObject({ cost_usd: null, unpriced_tokens: 110_000, models: [{ model: name }] });
    const { parse } = await import("yaml");
    const line = unpriced.models[0].price_config;
    expect(() => resolveConfig({ prices: parse(line) })).toThrow(/must be a number of dollars/);
    const { prices } = resolveConfig({ prices: parse(line.replaceAll("USD", "2")) });
    expect(await dollars([used(name, small)], prices)).toBe(0.22);
  });

  it("is the config's where an event has none, also after a restore, and unknown after an erasure", async () => {
    const named = (model) => ({ type: "session.config_changed", data: { config: { model } } });
    const { models } = await cost([
      named("a"),
      named("b"),
      used(undefined, { input_tokens: 1 }),
      { type: "session.restored", toSeq: 1, data: {} },
      used(undefined, { input_tokens: 2 }),
      { type: "session.config_changed", erased: {}, data: {} },
      used(undefined, { input_tokens: 3 }),
    ]);
    expect(models.map(({ model, input_tokens }) => [model, input_tokens])).toEqual([
      ["b", 1],
      ["a", 2],
      [null, 3],
    ]);
  });

  it("is dropped past the limit, and its tokens stay counted as unpriced", async () => {
    const many = Array.from({ length: limits.sessionModelsMax }, (_, n) =>
      used(`m${n}`, { input_tokens: 1 }),
    );
    const { models, unpriced_tokens } = await cost([...many, used(sonnet, small)]);
    expect(models.at(-1).model).toBe(null);
    expect(unpriced_tokens).toBe(limits.sessionModelsMax + 110_000);
  });
});

it.each([
  [{ m: { input: -1, output: 1 } }, "prices.m.input: a price cannot be negative"],
  [{ m: { input: 1, output: 1, cache_reed: 1 } }, "unknown key prices.m.cache_reed"],
  [{ m: { input: 1, ouput: 1 } }, "unknown key prices.m.ouput"],
  [{ m: { input: 1 } }, "prices.m.output: must be a number of dollars"],
  [{ m: { input: "$2", output: 1 } }, "prices.m.input: must be a number of dollars"],
  [{ m: { input: Number.POSITIVE_INFINITY, output: 1 } }, "prices.m.input: must be a number of dollars"],
  [{ m: { input: 1, output: 1 }, M: { input: 2, output: 2 } }, "prices.M: this model has two prices"],
])("refuses the prices %j", (prices, message) => {
  expect(() => resolveConfig({ prices })).toThrow(message);
});

it("does not take an erased event for one without usage", () => {
  const models = new TokensByModel();
  models.add({ seq: 1, type: "agent.message", timestamp: 0, erased: {}, data: {} });
  expect(models.events.unreadable).toBe(1);
});

it("gives Athena the cache writes and the model", () => {
  const line = (event) =>
    JSON.parse(lineWriter(resolveConfig({}).report)({ event }, { project: "p", owner: "o" }));
  const event = used("m", { input_tokens: 9, cache_write_tokens: 4 });
  const retraction = { ...event, type: "custom", data: { name: "retraction", was: event.data } };
  expect(line(event)).toMatchObject({ cache_write_tokens: 4, model: "m" });
  expect(line(retraction).cache_write_tokens).toBe(-4);
});

it("shows only a price of zero as $0", async () => {
  const free = { local: { input: 0, output: 0 } };
  expect(formatCost(await cost([]))).toBe("unknown");
  expect(formatCost(await cost([used("local", small)]))).toBe("unpriced");
  expect(formatCost(await cost([used("local", small)], free))).toBe("$0.00");
  expect(formatCost(await cost([used(sonnet, { input_tokens: 1 })]))).toBe("<$0.0001");
  expect(formatCost(await cost([used("local", small), used(sonnet, small)]))).toBe("$0.45+");
  expect(formatCost({ cost_usd: 1234.5, unpriced_tokens: 0 })).toBe("$1,234.50");
});
