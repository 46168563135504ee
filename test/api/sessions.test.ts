import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

const clock = movableClock();
let server: TestServer;
let api: TestServer["api"];
const ids = Array.from({ length: 30 }, (_, i) => `s${i}`);
beforeAll(async () => {
  server = await startTestServer({ clock });
  api = server.api;
  for (const [i, id] of ids.entries()) {
    clock.advance(10);
    await api.post("/v1/sessions", {
      id,
      title: i === 7 ? "Migração 測試" : `Task ${i}`,
      project: i % 3 ? "web" : "ops",
      owner: `key:k${i % 2}`,
    });
  }
  for (const [id, size] of [
    ["s3", 9000],
    ["s20", 5000],
    ["s1", 1000],
  ] as const) {
    clock.advance(10);
    await api.append(id, message("m", "x".repeat(size)));
  }
  await server.stream.settled();
});
afterAll(() => server.close());

const listed = async (query: string) =>
  (await api.all(`/v1/sessions?limit=4&${query}`, "sessions")).map(({ id }) => id);

describe("the list", () => {
  it("sorts by update, creation and size, across pages", async () => {
    const untouched = ids.toReversed().filter((id) => !["s1", "s20", "s3"].includes(id));
    expect(await listed("")).toEqual(["s1", "s20", "s3", ...untouched]);
    expect(await listed("sort=created")).toEqual(ids.toReversed());
    expect((await listed("sort=size")).slice(0, 3)).toEqual(["s3", "s20", "s1"]);
  });

  it("filters", async () => {
    expect(await listed("sort=created&project=ops&owner=key:k1")).toEqual(["s27", "s21", "s15", "s9", "s3"]);
    expect(await listed(`q=${encodeURIComponent("MIGRAÇÃO")}`)).toEqual(["s7"]);
    expect(await listed("status=archived")).toEqual([]);
  });

  it("finds a session's forks and subagents", async () => {
    await api.post("/v1/sessions/s3/fork", { afterEvent: "m", id: "big-fork" });
    clock.advance(10);
    await api.append("helper", { type: "session.created", data: { parentSessionId: "s3" } });
    expect(await listed("parent=s3&sort=created")).toEqual(["helper", "big-fork"]);
    expect(await listed("parent=s3&sort=size")).toEqual(["big-fork", "helper"]);
    expect((await api.get("/v1/sessions/helper")).body).toMatchObject({
      parentId: "s3",
      relation: "subagent",
    });
  });
});

it("lists the sessions that were under way in a period", async () => {
  const times = {
    before: ["2024-09-30"],
    across: ["2024-09-30", "2025-01-01"],
    within: ["2024-11-05"],
    after: ["2025-01-01"],
  };
  for (const [id, days] of Object.entries(times)) {
    const types = ["session.created", "custom"];
    await api.append(
      `dated-${id}`,
      days.map((day, n) => ({ type: types[n], timestamp: `${day}T00:00Z` })),
    );
  }
  const listed = async (query: string) =>
    (await api.all(`/v1/sessions?q=dated&${query}`, "sessions")).map(({ id }) => id.slice(6)).sort();
  expect(await listed("period=2024-Q4")).toEqual(["across", "within"]);
  expect(await listed("to=2024-10")).toEqual(["across", "before"]);
  expect(await listed("from=90d")).toEqual([]);
  expect((await api.get("/v1/sessions?period=soon")).body.code).toBe("invalid_period");
});

describe("a session", () => {
  it("has the size of its exact records", async () => {
    const { body } = await api.get("/v1/sessions/s3");
    const { bytes } = await api.get("/v1/sessions/s3/export?format=jsonl");
    expect(body).toMatchObject({
      id: "s3",
      title: "Task 3",
      project: "ops",
      owner: "key:k1",
      status: "active",
      parentId: null,
      eventCount: 2,
      sizeBytes: bytes.length,
    });
  });

  it("gets an id if it has none, and cannot take another's", async () => {
    expect((await api.post("/v1/sessions")).body).toMatchObject({
      id: expect.stringMatching(/^sess_/),
      title: null,
      project: "default",
    });
    expect((await api.post("/v1/sessions", { id: "s3" })).body).toMatchObject({
      status: 409,
      code: "session_id_taken",
    });
  });

  it("is another session in another letter case", async () => {
    await api.append("Case", message("a", Math.random().toString(36).repeat(30_000)));
    await api.append("case", message("b"));
    expect((await api.events("Case")).at(-1).id).toBe("a");
  });

  it("keeps the digits of its config, and can be renamed", async () => {
    await api.post("/v1/sessions", '{"id":"cfg","config": {"seed":18446744073709551617, "b":1.10}}');
    expect((await api.get("/v1/sessions/cfg/events")).text).toContain('"b":1.10}');
    await api.append("cfg", {
      type: "session.config_changed",
      data: { config: { title: `${"x".repeat(298)}😀😀` } },
    });
    expect((await api.get("/v1/sessions/cfg/state")).text).toContain('"seed":18446744073709551617');
    expect((await api.get("/v1/sessions/cfg")).body.title).toBe(`${"x".repeat(298)}…`);
  });
});

it("logs no content and no search", async () => {
  await api.append("quiet", message("m", "confidential words"));
  await api.append("quiet", '{"type":"custom","data":confidential}');
  await api.get("/v1/sessions/quiet/events?q=confidential");
  expect(server.telemetry.lines.filter(({ id }) => id === "quiet")).toHaveLength(3);
  expect(JSON.stringify(server.telemetry.lines)).not.toContain("confidential");
});
