import { randomBytes } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { dayMs, hourMs } from "@trajectory/core";
import type { ConfigInput } from "@trajectory/core/config";
import { placeHold } from "@trajectory/core/lifecycle";
import { afterEach, describe, expect, it } from "vitest";
import { hashOfLines, message, messages } from "../support/api.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: TestServer["api"];
let clock: ReturnType<typeof movableClock>;
async function start(config: ConfigInput = {}) {
  clock = movableClock();
  server = await startTestServer({ clock, config });
  api = server.api;
}
afterEach(() => server.close());

const lines = async (id: string) => (await api.get(`/v1/sessions/${id}/export?format=jsonl`)).text;
const status = async (id: string) => (await api.get(`/v1/sessions/${id}`)).body.status;
const slots = async (sessionId: string) =>
  (await server.runtime.backends.commits.query({ sessionId })).commits.map(({ first }) => first);
const archiveAll = async () => (await api.finish(await api.post("/v1/archive", { olderThanMs: 0 }))).body;
const clean = async (id: string, seq: number) =>
  (await api.finish(await api.post("/v1/clean", { sessions: [{ id, seq }] }))).body;
const bulky = (id: string) => message(id, randomBytes(40_000).toString("hex"));

async function keysUnder(prefix: string, bucket: "data" | "exports" = "data") {
  const keys = [];
  for await (const { key } of server.runtime.backends[bucket].list(prefix)) keys.push(key);
  return keys;
}

async function unzipped(prefix: string) {
  const files = [];
  for (const key of await keysUnder(prefix))
    files.push(gunzipSync(await server.runtime.backends.data.get(key)).toString());
  return files;
}

async function lifecycleAfter(ms: number) {
  clock.advance(ms);
  const { body } = await api.runJob("lifecycle");
  expect(body).toMatchObject({ failed: [], complete: true });
  return body;
}

it("rolls older records into gzip segments, and trims their commits only an hour later", async () => {
  await start({ storage: { base_path: "hot", rotation: { max_size_mb: 0.004 } } });
  for (let from = 1; from < 80; from += 10) await api.append("s", messages("e", 10, from));
  const before = await lines("s");
  await lifecycleAfter(0);
  const segments = await unzipped("hot/s/segments/");
  expect(segments.map((text) => text.length <= 4000)).toEqual([true, true, true]);
  expect(before.startsWith(segments.join(""))).toBe(true);
  expect(await slots("s")).toHaveLength(8);

  await lifecycleAfter(1.1 * hourMs);
  expect((await slots("s")).length).toBeLessThan(3);
  expect(await lines("s")).toBe(before);
  expect((await api.events("s", "order=desc&limit=7")).map(({ seq }) => seq)).toEqual(
    Array.from({ length: 81 }, (_, i) => 81 - i),
  );
  expect(await status("s")).toBe("active");

  await archiveAll();
  expect(await keysUnder("hot/s/segments/")).toEqual([]);
  expect((await unzipped(".dsh/archive/s/")).join("")).toBe(before);
});

describe("the archive", () => {
  it("takes idle sessions, which read, search, fork and know their ids as before, and wake on an append", async () => {
    await start({ storage: { archive: { path: "cold", after_days: 2 } } });
    for (const batch of [messages("e", 200), [bulky("big")], [message("last", "ação")]])
      await api.append("old", batch);
    const before = await lines("old");
    clock.advance(dayMs);
    await api.append("recent", message("a"));
    expect(await lifecycleAfter(1.5 * dayMs)).toMatchObject({ archived: 1 });

    expect((await api.all("/v1/sessions?status=archived", "sessions")).map(({ id }) => id)).toEqual(["old"]);
    expect([await slots("old"), await keysUnder(".dsh/sessions/old/commits/")]).toEqual([[203], []]);
    expect([await unzipped("cold/old/"), await lines("old")]).toEqual([[before], before]);
    expect(await api.events("old", "q=A%C3%87%C3%83O")).toMatchObject([{ id: "last" }]);
    expect((await api.post("/v1/sessions/old/fork", { afterEvent: "e7" })).body.eventCount).toBe(9);
    expect((await api.append("old", message("e7"))).body.events).toMatchObject([{ seq: 8, duplicate: true }]);
    expect(await status("old")).toBe("archived");

    const { head } = (await api.append("old", message("awake"))).body;
    expect([await status("old"), hashOfLines(await lines("old"))]).toEqual(["active", head.hash]);
    await lifecycleAfter(3 * dayMs);
    expect((await unzipped("cold/old/")).join("")).toBe(await lines("old"));
  });

  it("takes the longest idle past max_files", async () => {
    await start({ storage: { rotation: { max_files: 2 } } });
    for (const id of ["a", "b", "c", "d", "a"]) {
      clock.advance(10);
      await api.append(id, { type: "custom" });
    }
    await lifecycleAfter(0);
    expect(await Promise.all(["a", "b", "c", "d"].map(status))).toEqual([
      "active",
      "archived",
      "archived",
      "active",
    ]);
  });

  it("takes nothing unasked when it is off", async () => {
    await start({ storage: { archive: { enabled: false, after_days: 0 } } });
    await api.append("s", message("a"));
    expect(await lifecycleAfter(dayMs)).toMatchObject({ archived: 0 });
    expect(await archiveAll()).toMatchObject({ archived: 1 });
  });

  it("is not held up by a damaged session, and deletes none of it", async () => {
    await start();
    for (const id of ["bad", "good"]) for (const event of messages("e", 3)) await api.append(id, event);
    await server.stream.settled();
    await server.runtime.backends.commitEraser.delete("bad", 3);
    clock.advance(2 * hourMs);
    expect(await archiveAll()).toMatchObject({ archived: 1, failed: ["bad"] });
    expect([await status("good"), await slots("bad"), server.telemetry.alarms()]).toEqual([
      "archived",
      [1, 4],
      ["chain_broken"],
    ]);
    expect((await api.get("/v1/sessions/bad/events")).body).toMatchObject({
      code: "corrupt_log",
      first: 3,
      last: 3,
    });
  });

  it("keeps commits whose copy does not read back", async () => {
    await start();
    for (const event of messages("e", 3)) await api.append("s", event);
    await archiveAll();
    const { data } = server.runtime.backends;
    const [key] = await keysUnder(".dsh/archive/");
    await data.replace(key, (await data.get(key)).fill(0, 40, 44));
    clock.advance(2 * hourMs);
    expect((await api.runJob("lifecycle")).body.failed).toEqual(["s"]);
    expect(await slots("s")).toEqual([1, 3, 4]);
  });
});

describe("a purge", () => {
  it("erases the content, leaves a tombstone, is sealed, and spares the forks", async () => {
    await start();
    for (const batch of [messages("e", 200), [bulky("big")]]) await api.append("s", batch);
    await api.get("/v1/sessions/s/export?store=true");
    await api.post("/v1/sessions/s/fork", { afterEvent: "e2", id: "child" });
    await api.post("/v1/sessions/child/fork", { afterEvent: "e1", id: "grandchild" });
    expect((await clean("s", 202)).spared).toEqual([{ id: "s", reason: "not_archived" }]);
    await archiveAll();
    expect((await clean("child", 4)).purged).toEqual(["child"]);
    expect((await api.all("/v1/clean", "sessions")).find(({ id }) => id === "s")).toMatchObject({
      spared: null,
      forks: ["grandchild"],
    });
    expect((await clean("s", 202)).purged).toEqual(["s"]);

    const attempts = [
      api.get("/v1/sessions/s"),
      api.get("/v1/sessions/s/events"),
      api.append("s", message("new")),
      api.append("s", message("e1")),
      api.post("/v1/sessions", { id: "s" }),
    ];
    expect((await Promise.all(attempts)).map(({ status }) => status)).toEqual([410, 410, 410, 410, 410]);
    expect([
      await keysUnder(".dsh/sessions/s/"),
      await keysUnder(".dsh/archive/s/"),
      await keysUnder("sessions/s/", "exports"),
    ]).toEqual([[], [], []]);
    expect((await api.all("/v1/sessions", "sessions")).map(({ id }) => id)).toEqual(["grandchild"]);
    expect((await api.get("/v1/sessions/s/proof")).body.purged).toBe(true);
    expect((await api.events("_trail", "q=session.purged")).map(({ data }) => data.sessionId)).toEqual([
      "child",
      "s",
    ]);

    await lifecycleAfter(1.1 * hourMs);
    expect(await slots("s")).toEqual([203]);
    expect(await api.events("grandchild")).toHaveLength(3);
  });

  it("spares a session that is held, retained, or has moved on", async () => {
    await start({ retention: { minimum_days: 10 } });
    await api.append("s", message("a"));
    await archiveAll();
    expect((await clean("s", 2)).spared).toMatchObject([{ reason: "retention" }]);
    clock.advance(11 * dayMs);
    expect((await api.send("PUT", "/v1/sessions/s/hold", { reason: "Case 12" })).body).toMatchObject({
      hold: true,
      placedBy: "local",
    });
    expect(await api.all("/v1/sessions?hold=true", "sessions")).toMatchObject([{ id: "s" }]);
    expect((await clean("s", 2)).spared).toMatchObject([{ reason: "hold" }]);
    await api.send("DELETE", "/v1/sessions/s/hold");
    expect((await clean("s", 1)).spared).toMatchObject([{ reason: "changed" }]);
    expect((await clean("s", 2)).purged).toEqual(["s"]);
    expect((await api.events("_trail", "type=custom")).map(({ data }) => data.name)).toEqual([
      "settings.changed",
      "hold.placed",
      "hold.lifted",
      "session.purged",
    ]);
  });

  it("spares a session until each of its holds is lifted", async () => {
    await start();
    await api.append("s", message("a"));
    await archiveAll();
    const path = "/v1/sessions/s/hold";
    const place = async (reason: string) => (await api.send("PUT", path, { reason })).body.holdId;
    const ids = await Promise.all(["Case 12", "Case 13", "Case 12"].map(place));
    expect(ids[2]).toBe(ids[0]);
    const { placed } = await placeHold(server.runtime, "s", "key:counsel", "Case 12");
    const { holds } = (await api.get(path)).body;
    expect(holds.map(({ placedBy, reason }) => `${placedBy}: ${reason}`).sort()).toEqual([
      "key:counsel: Case 12",
      "local: Case 12",
      "local: Case 13",
    ]);

    expect(await api.send("DELETE", path)).toMatchObject({
      status: 409,
      body: { code: "hold_not_named", holds },
    });
    for (const id of [ids[0], placed.id]) {
      expect((await api.send("DELETE", `${path}?holdId=${id}`)).body.hold).toBe(true);
      expect((await api.send("DELETE", `${path}?holdId=${id}`)).body.code).toBe("hold_not_found");
      expect(await api.all("/v1/sessions?hold=true", "sessions")).toHaveLength(1);
      expect((await clean("s", 2)).spared).toMatchObject([{ reason: "hold" }]);
    }
    expect((await api.send("DELETE", path)).body).toMatchObject({ hold: false, holds: [] });
    expect((await clean("s", 2)).purged).toEqual(["s"]);
    const trail = (await api.events("_trail", "type=custom")).map(({ data }) => data);
    for (const name of ["hold.placed", "hold.lifted"]) {
      const recorded = trail.filter((data) => data.name === name).map(({ holdId }) => holdId);
      expect(recorded.sort()).toEqual(holds.map(({ id }) => id).sort());
    }
  });

  it("lifts the caller's own hold when none is named, and no other when that request comes twice", async () => {
    await start();
    await api.append("s", message("a"));
    await placeHold(server.runtime, "s", "key:counsel", "Case 12");
    await api.send("PUT", "/v1/sessions/s/hold", { reason: "Case 13" });
    for (const status of [200, 409]) {
      expect(await api.send("DELETE", "/v1/sessions/s/hold")).toMatchObject({
        status,
        body: { holds: [{ placedBy: "key:counsel" }] },
      });
    }
  });

  it("refuses a hold for which there is no room, and keeps the others", async () => {
    await start();
    await api.append("s", message("a"));
    const place = (n: number) =>
      api.send("PUT", "/v1/sessions/s/hold", { reason: `${n}${"案".repeat(9990)}` });
    for (let n = 0; n < 11; n++) expect((await place(n)).status).toBe(200);
    expect((await place(11)).body.code).toBe("too_many_holds");
    expect((await api.get("/v1/sessions/s/hold")).body.holds).toHaveLength(11);
  });
});

it("sweeps an object that nothing refers to, once it is an hour old", async () => {
  await start();
  await api.append("s", bulky("big"));
  const { backends, layout, catalog } = server.runtime;
  const used = await keysUnder(layout.folder("s", "commits"));
  await catalog.reserve("unborn");
  for (const id of ["s", "unborn"])
    await backends.data.create(layout.commit(id, 1, "f".repeat(64)), Buffer.from("lost a race"));
  await lifecycleAfter(0.5 * hourMs);
  expect(await keysUnder(".dsh/sessions/")).toHaveLength(3);
  await lifecycleAfter(hourMs);
  expect([await keysUnder(".dsh/sessions/"), await catalog.get("unborn")]).toEqual([used, undefined]);
});
