import { dayMs } from "@trajectory/core";
import { afterAll, beforeAll, expect, it } from "vitest";
import { runExport } from "../exports/team.ts";
import { removeFolder, startTestServer, type TestServer, temporaryFolder } from "../support/server.ts";

const march = Date.UTC(2026, 2, 1, 12);
const house = { input: 2, cache_read: 0.5, cache_write: 2.5, output: 10 };
// At the prices above: 0.1 + 0.015 + 0.05 + 0.1 = 0.265 dollars.
const usage = {
  input_tokens: 100_000,
  cache_read_tokens: 30_000,
  cache_write_tokens: 20_000,
  output_tokens: 10_000,
};
const said = (id, data = {}, day = 0) => ({
  id,
  type: "agent.message",
  timestamp: march + day * dayMs,
  data: { content: id, usage, ...data },
});
const created = (data = {}) => ({
  type: "session.created",
  timestamp: march,
  data: { config: { model: "house-model" }, ...data },
});

let server: TestServer;
let data: string;
const start = async (prices) => {
  const config = { prices, storage: { snapshots: { interval: 10 } } };
  server = await startTestServer({ data, config });
};
const get = async (path) => (await server.api.get(path)).body;
const amount = ({ cost_usd, unpriced_tokens }) => [cost_usd, unpriced_tokens];
const append = async (id, events) => expect((await server.api.append(id, events)).status).toBeLessThan(300);
const projected = async (...ids) => {
  for (const id of ids) await server.runtime.projector.project(id);
};

const expected = {
  parent: [0.53, 0],
  fork: [0.265, 0],
  twice: [0.265, 0],
  retracted: [0.265, 0],
  long: [7.95, 0],
  mixed: [1.2 + 0.3, 110_000],
  unpriced: [null, 110_000],
  quiet: [null, 0],
};

beforeAll(async () => {
  data = await temporaryFolder();
  await start({ "house-model": house });
  await append("parent", [created(), said("a"), said("b", {}, 1)]);
  await server.api.post("/v1/sessions/parent/fork", { afterEvent: "a", id: "fork" });
  await append("fork", [said("c")]);
  await append("twice", [created(), said("log", { channel: "logs" }), said("a")]);
  const retraction = { name: "retraction", eventId: "b", was: { type: "agent.message", usage } };
  await append("retracted", [
    created(),
    said("a"),
    said("b"),
    { type: "custom", timestamp: march, data: retraction },
  ]);
  await append("long", [created(), ...Array.from({ length: 29 }, (_, day) => said(`d${day}`, {}, day))]);
  const sonnet = (input_tokens) => ({ model: "claude-sonnet-4-5", usage: { input_tokens } });
  await append("mixed", [
    said("a", sonnet(200_000)),
    said("b", sonnet(150_000)),
    said("c", sonnet(75_000), 1),
  ]);
  await append("mixed", [said("d", sonnet(75_000), 1), said("e", { model: "__proto__" })]);
  await append("unpriced", [said("a")]);
  await append("quiet", [said("a", { usage: undefined })]);
  await projected(...Object.keys(expected));

  // This projection starts from a snapshot, which must know the config's model.
  await server.close();
  await start({ "house-model": house });
  await append("long", [said("last", {}, 29)]);
  await projected("long");
});
afterAll(async () => {
  await server.close();
  await removeFolder(data);
});

async function expectEverywhere(costs) {
  const listed = await server.api.all("/v1/sessions", "sessions");
  for (const [id, cost] of Object.entries(costs)) {
    const found = {
      report: amount(await get(`/v1/sessions/${id}/report`)),
      route: amount(await get(`/v1/sessions/${id}/cost`)),
      session: amount((await get(`/v1/sessions/${id}`)).cost),
      list: amount(listed.find((session) => session.id === id).cost),
    };
    expect(found, id).toEqual({ report: cost, route: cost, session: cost, list: cost });
  }
  const sum = (rows, at) => rows.reduce((total, row) => total + (row[at] ?? 0), 0);
  const stats = await get("/v1/stats");
  for (const rows of [[stats.totals], stats.days, stats.projects, stats.actors, stats.models]) {
    expect(sum(rows, "cost_usd")).toBeCloseTo(sum(Object.values(costs), 0), 8);
    expect(sum(rows, "unpriced_tokens")).toBe(sum(Object.values(costs), 1));
  }
}

it("gives one cost in the report, the list and the statistics, before and after the roll-up", async () => {
  await expectEverywhere(expected);
  await server.api.runJob("lifecycle");
  await expectEverywhere(expected);
  expect((await get("/v1/stats?from=2026-03-02&to=2026-03-03")).totals.cost_usd).toBe(0.98);
  expect((await get("/v1/stats?period=2026-03-02")).totals.cost_usd).toBe(0.98);
});

it("keeps the tokens of a long session out of its entry", async () => {
  expect((await server.runtime.catalog.get("long")).listing.tokens).toBe("apart");
  expect((await server.runtime.catalog.get("parent")).listing.tokens).toHaveLength(1);
});

it("prices runs of events, with or without what a fork inherited", async () => {
  const runs = async (query) => (await get(`/v1/sessions/${query}`)).runs.map(({ cost_usd }) => cost_usd);
  expect(await runs("long/cost?runs=1,2,4")).toEqual([null, 0.53, 7.42]);
  expect(await runs("long/cost?runs=1&at=d0")).toEqual([0.265]);
  expect(await runs("twice/cost?runs=2,3")).toEqual([null, 0.265]);
  expect(await runs("fork/cost?runs=1,3")).toEqual([null, 0.265]);
  expect(await runs("fork/cost?runs=1,3&events=line")).toEqual([0.265, 0.265]);
  expect((await get("/v1/sessions/long/cost?runs=4,2")).detail).toContain("ascending");
  expect((await get("/v1/sessions/long/cost?runs=x")).detail).toContain("must be seqs");
});

it("puts cost in the team's tables", async () => {
  const rows = (await runExport(server, { format: "csv" })).rows("sessions");
  const cost = (row) => [row.cost_usd === "" ? null : Number(row.cost_usd), Number(row.unpriced_tokens)];
  expect(Object.fromEntries(rows.map((row) => [row.session_id, cost(row)]))).toEqual(expected);
  const report = (await runExport(server, { format: "markdown" })).files["report.md"];
  expect(report).toMatch(/Estimated cost +\| \S?\$10\.7[78]\\?\+/);
  expect(report).toContain("Model with no price");
});

it("includes a session that was projected before tokens were stored, by the rebuild", async () => {
  const { catalog, projector } = server.runtime;
  await catalog.update("parent", ({ listing }) => ({
    rules: "older",
    listing: { ...listing, tokens: undefined },
  }));
  expect(amount((await get("/v1/sessions/parent")).cost)).toEqual([null, 220_000]);
  await projector.project("parent");
  await expectEverywhere(expected);
});

it("corrects history when a price is corrected, with no rebuild", async () => {
  const { generation } = await server.runtime.catalog.get("long");
  await server.close();
  await start({ "house-model": { input: 1, output: 0 }, ["__proto__"]: { input: 10, output: 0 } });
  const once = [0.1, 0];
  const corrected = {
    parent: [0.2, 0],
    fork: once,
    twice: once,
    retracted: once,
    long: [3, 0],
    mixed: [2.5, 0],
  };
  await expectEverywhere({ ...expected, ...corrected });
  expect((await server.runtime.catalog.get("long")).generation).toBe(generation);
});

it("removes a purged session's row of tokens, and keeps its cost in the statistics", async () => {
  const { catalog } = server.runtime;
  const { listing } = await catalog.get("long");
  const before = (await get("/v1/stats")).totals.cost_usd;
  expect(await catalog.tokens.of("long", listing)).toHaveLength(1);
  await server.runtime.projector.forgetSession(await server.runtime.log.open("long"));
  expect(await catalog.tokens.of("long", listing)).toEqual([]);
  expect((await get("/v1/stats")).totals.cost_usd).toBe(before);
});

it("adds the subagents that the caller may read, at any depth, and no fork", async () => {
  const team = await startTestServer({ auth: true, config: { prices: { "house-model": house } } });
  try {
    const [ann, bob] = [await team.as("ann", "agent"), await team.as("bob", "agent")];
    const family = [
      [ann, "root", "grandchild"],
      [ann, "child", "root"],
      [ann, "grandchild", "child"],
      [bob, "other", "root"],
    ];
    for (const [caller, id, parentSessionId] of family)
      await caller.append(id, [created({ parentSessionId }), said("a")]);
    await ann.post("/v1/sessions/root/fork", { afterEvent: "a", id: "fork" });
    await ann.append("fork", [said("b")]);
    await ann.append("logged", [created(), said("a", { channel: "logs" })]);
    await ann.append("in-logged", [created({ parentSessionId: "logged" }), said("a")]);
    await team.runtime.projector.project("fork");
    const total = async (caller, id) =>
      (await caller.get(`/v1/sessions/${id}?subagents=true`)).body.costWithSubagents;
    expect(await total(ann, "root")).toMatchObject({ cost_usd: 0.795, subagents: 2, complete: true });
    expect(await total(team.api, "root")).toMatchObject({ cost_usd: 1.06, subagents: 3 });
    expect(await total(ann, "logged")).toMatchObject({ cost_usd: 0.265, subagents: 0 });
  } finally {
    await team.close();
  }
});
