import { createHash, randomBytes } from "node:crypto";
import { dayMs, hourMs, minuteMs } from "@trajectory/core";
import { splitOverflow } from "@trajectory/core/events";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { type Api, message, messages } from "../support/api.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";
import { erase, storedCopies } from "./scene.ts";

const clock = movableClock();
let server: TestServer;
let api: Api;
beforeAll(async () => {
  const config = { storage: { snapshots: { interval: 2 } }, exports: { scheduled: { enabled: true } } };
  server = await startTestServer({ auth: true, clock, config });
  api = server.api;
});
afterAll(() => server.close());

const fork = (id: string, afterEvent: string, forkId: string) =>
  api.post(`/v1/sessions/${id}/fork`, { afterEvent, id: forkId });
const eventIn = async (id: string, eventId: string) =>
  (await api.events(id)).find(({ id }) => id === eventId);
const lines = async (id: string) =>
  (await api.get(`/v1/sessions/${id}/export?format=jsonl`)).text.split("\n");
const projected = (id: string, events: number) =>
  vi.waitFor(async () => {
    const { snapshots } = (await api.get(`/v1/sessions/${id}/snapshots`)).body;
    expect(snapshots.at(-1)?.seq).toBeGreaterThanOrEqual(events - 1);
  }, 10_000);

async function exported(format: string) {
  const { id } = (await api.post("/v1/exports", { format })).body;
  await vi.waitFor(
    async () => expect((await api.get(`/v1/exports/${id}`)).body.status).toBe("succeeded"),
    20_000,
  );
  return id;
}

describe("an erased event", () => {
  it("is a stub that names its record's digest, and the chain is as it was", async () => {
    await api.append("stub", [{ ...message("m", "Jo"), origin: { file: "Jo.log" } }, message("twin", "Jo")]);
    const [, record, twin] = await lines("stub");
    expect(JSON.parse(record).salt).toMatch(/^[\w-]{16}$/);
    expect(JSON.parse(record).salt).not.toBe(JSON.parse(twin).salt);

    expect((await erase(api, "stub", "m")).body).toMatchObject({
      state: "hidden",
      sessions: [{ sealed: true }],
    });
    const { salt: _, origin: __, ...kept } = JSON.parse(record);
    const sha256 = createHash("sha256").update(record).digest("hex");
    const [, stub, twinAfter, order] = await api.events("stub");
    expect(stub).toEqual({ ...kept, erased: { sha256, bytes: record.length }, data: {} });
    expect(twinAfter).toEqual(JSON.parse(twin));
    expect(order).toMatchObject({
      verified: true,
      data: { reason: "Request 14", records: [{ seq: 2, sha256 }] },
    });
    expect((await erase(api, "stub", order.id)).body.code).toBe("event_not_erasable");
  });

  it("cannot be faked by a client", async () => {
    const erased = { sha256: "0".repeat(64), bytes: 1 };
    const order = { name: "erasure", reason: "x", previous: 0, records: [{ seq: 2 }] };
    await api.append("fake", [
      { ...message("m", "kept"), erased },
      { id: "erasure_1", type: "custom", verified: true, data: { ...order, receivedAt: 1, erased } },
    ]);
    expect(await eventIn("fake", "m")).not.toHaveProperty("erased");
    expect((await eventIn("fake", "m")).data.content).toBe("kept");
    expect((await api.runJob("seal")).body.failed ?? []).toEqual([]);
  });

  it("is in no answer once the request returns, and in no store once the job has run", async () => {
    const secret = "Pat Doe 4711";
    const big = {
      id: "big",
      type: "custom",
      data: { secret, noise: randomBytes(40_000).toString("base64") },
    };
    await api.append("all", [
      { id: "c", type: "session.created", data: { title: secret, config: { customer: secret } } },
      message("m", secret),
      { id: "ask", type: "tool.approval.requested", data: { tool: "bash", params: { command: secret } } },
    ]);
    await api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
    await api.append("all", [big]);
    await api.append("all", [message("late", secret), ...messages("n", 3)]);
    await fork("all", "late", "all-fork");
    await projected("all", 8);
    await api.runJob("export");
    const exportIds = [await exported("json"), await exported("bundle")];
    await api.get("/v1/sessions/all/export?store=true", { redirect: "manual" });
    const { nextCursor } = (await api.get("/v1/sessions/all/events?limit=1")).body;

    const paths = ["", "/events", "/state", "/context", "/report", "/snapshots/8", "/export?format=csv"];
    const holding = async () => {
      const asked = ["all", "all-fork"].flatMap((id) => paths.map((path) => `/v1/sessions/${id}${path}`));
      asked.push(
        "/v1/sessions",
        "/v1/approvals",
        "/v1/search?q=4711",
        `/v1/sessions/all/events?cursor=${nextCursor}`,
      );
      const found = [];
      for (const path of asked) if ((await api.get(path)).text.includes(secret)) found.push(path);
      return found;
    };
    expect((await holding()).length).toBeGreaterThanOrEqual(16);
    await api.get("/v1/sessions/all/events?limit=1");
    const { id } = (await erase(api, "all", "c", "m", "ask", "big", "late")).body;
    expect(await holding()).toEqual([]);
    for (const exportId of exportIds)
      expect((await api.get(`/v1/exports/${exportId}`)).body).toMatchObject({ status: "failed", files: [] });
    expect((await api.get("/v1/approvals")).body.approvals).toContainEqual(
      expect.objectContaining({ id: "ask", tool: null }),
    );
    const later = await exported("json");

    const copies = () => storedCopies(server.runtime.backends, ["all", "all-fork", "_trail"], secret);
    const before = (await copies()).join();
    for (const place of [
      /archive/,
      /all\/commits/,
      /all-fork\/commits/,
      /commit all/,
      /scheduled/,
      /jobs\//,
      /all\/file_/,
    ])
      expect(before).toMatch(place);
    await api.runJob("lifecycle");
    const status = async () => (await api.get(`/v1/erasures/${id}`)).body;
    expect(await status()).toMatchObject({ state: "hidden", removedAt: null, backupsUntil: null });
    expect((await status()).removalDueAt - (await status()).hiddenAt).toBeLessThan(2 * hourMs);

    const served = await lines("all");
    clock.advance(hourMs + minuteMs);
    expect((await api.runJob("lifecycle")).body.failed).toEqual([]);
    expect(await copies()).toEqual([]);
    expect(await lines("all")).toEqual(served);
    expect((await api.get(`/v1/exports/${later}`)).body.status).toBe("succeeded");
    const { state, removedAt, backupsUntil } = await status();
    expect([state, backupsUntil - removedAt]).toEqual(["removed", 35 * dayMs]);
    expect(server.telemetry.alarms()).toEqual([]);
  });

  it("is a duplicate when it is sent again, whatever it holds", async () => {
    await api.append("again", message("m", "Sam"));
    await erase(api, "again", "m");
    for (const content of ["Sam", "a guess"])
      expect((await api.append("again", message("m", content))).body.events).toEqual([
        { id: "m", seq: 2, duplicate: true },
      ]);
    expect((await lines("again")).join()).not.toContain("Sam");
  });

  it("is not stored again by a retry of its proposal, which is denied", async () => {
    const call = { callId: "c", tool: "bash", params: { command: "echo Kim" } };
    const { eventId, verdict } = (await api.post("/v1/sessions/guarded/guard", call)).body;
    await erase(api, "guarded", eventId);
    expect([verdict, (await api.post("/v1/sessions/guarded/guard", call)).body.verdict]).toEqual([
      "allow",
      "deny",
    ]);
    expect((await lines("guarded")).join()).not.toContain("echo Kim");
  });

  it("is previewed with the other events that hold its call's params", async () => {
    const call = { callId: "c", tool: "bash", params: { command: "ls" } };
    const { eventId } = (await api.post("/v1/sessions/same/guard", call)).body;
    await api.append("same", [
      { id: "call", type: "tool.call", data: call },
      { id: "ask", type: "tool.approval.requested", data: { toolCallId: "call", params: call.params } },
      { id: "other", type: "tool.call", data: { ...call, callId: "d" } },
      { id: "result", type: "tool.result", data: { toolCallId: "call" } },
    ]);
    const sessions = [{ sessionId: "same", eventIds: ["call"] }];
    const { sameCall } = (await api.post("/v1/erasures/preview", { sessions })).body;
    expect(sameCall.map(({ id }) => id)).toEqual([eventId, "ask"]);
  });

  it("takes its overflow events with it, and they take it", async () => {
    const whole = (id: string) =>
      splitOverflow(JSON.stringify(message(id, "x".repeat(4_100_000))), (json) => ({ json }));
    for (const line of [...whole("a"), ...whole("b")]) await api.append("long", line);
    expect((await erase(api, "long", "a")).body.events).toBe(6);
    expect((await erase(api, "long", "b:part3")).body.events).toBe(6);
    expect((await lines("long")).join()).not.toContain("xxx");
  });

  it("is not brought back by overflow events that arrive later", async () => {
    const whole = JSON.stringify(message("m", "x".repeat(4_100_000)));
    const sent = splitOverflow(whole, (json) => ({ json }));
    for (const line of sent.slice(0, 2)) await api.append("slow", line);
    await erase(api, "slow", "m");
    for (const line of [...sent, ...sent]) expect((await api.append("slow", line)).status).toBeLessThan(300);
    expect((await lines("slow")).join().includes("xxx")).toBe(false);
    expect((await eventIn("slow", "m:part5")).data).toEqual({
      name: "overflow",
      eventId: "m",
      withheld: true,
    });
  });

  it("keeps the shape of the log", async () => {
    const created = {
      id: "c",
      type: "session.created",
      data: { title: "T", parentSessionId: "boss", project: "web" },
    };
    await api.append("shape", [created, ...messages("m", 2)]);
    await api.post("/v1/sessions/shape/restore", { toEvent: "m1", id: "r" });
    await fork("shape", "r", "shape-fork");
    const forked = (await api.events("shape-fork")).at(-1);
    await erase(api, "shape-fork", "c", "r", forked.id);
    await projected("shape", 5);
    await projected("shape-fork", 6);
    expect((await api.get("/v1/sessions/shape")).body).toMatchObject({
      title: null,
      project: "web",
      parentId: "boss",
    });
    expect((await api.get("/v1/sessions/shape-fork")).body).toMatchObject({
      parentId: "shape",
      relation: "fork",
    });
    expect((await eventIn("shape", "m2")).restoredAway).toBe(true);
    expect((await eventIn("shape-fork", forked.id)).data).toEqual(forked.data);
  });
});

describe("forks", () => {
  it("lose their copies, through a purged one and by way of a copy, and a later one has its own order", async () => {
    await api.append("root", messages("m", 2));
    await fork("root", "m2", "middle");
    await fork("middle", "m2", "leaf");
    await fork("root", "m1", "early");
    await api.append("early", message("m2", "its own"));
    await fork("root", "m2", "sibling");
    await projected("middle", 4);
    await api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
    const cleaned = await api.finish(await api.post("/v1/clean", { sessions: [{ id: "middle", seq: 4 }] }));
    expect(cleaned.body.purged).toEqual(["middle"]);

    const sessions = [{ sessionId: "sibling", eventIds: ["m2"] }];
    const preview = (await api.post("/v1/erasures/preview", { sessions })).body;
    expect(preview.events).toMatchObject([{ sessionId: "root", id: "m2", excerpt: "m2" }]);
    expect(preview.sessions.map(({ id }) => id).sort()).toEqual(["leaf", "root", "sibling"]);
    expect(await eventIn("root", "m2")).not.toHaveProperty("erased");

    await erase(api, "sibling", "m2");
    await fork("leaf", "m2", "after");
    for (const id of ["root", "leaf", "sibling", "after"]) {
      expect(await eventIn(id, "m2")).toHaveProperty("erased");
      expect((await api.events(id)).at(-1)).toMatchObject({ sessionId: id, data: { name: "erasure" } });
    }
    expect((await eventIn("early", "m2")).data.content).toBe("its own");
  });

  it("that are held are named, and nothing is erased", async () => {
    await api.append("case", message("m"));
    await fork("case", "m", "case-fork");
    await api.send("PUT", "/v1/sessions/case-fork/hold", {});
    const refused = await erase(api, "case", "m");
    expect([refused.status, refused.body.code, refused.body.sessions]).toEqual([
      409,
      "session_held",
      ["case-fork"],
    ]);
    expect(await eventIn("case", "m")).not.toHaveProperty("erased");
    await api.send("DELETE", "/v1/sessions/case-fork/hold");
    expect((await erase(api, "case", "m")).status).toBe(201);
  });
});

it("refuses the trail, and erases nothing if one event is missing", async () => {
  await api.append("roles", message("m"));
  expect((await erase(api, "_trail", "m")).status).toBe(400);
  expect((await erase(api, "roles", "m", "none")).body.code).toBe("event_not_found");
  expect(await eventIn("roles", "m")).not.toHaveProperty("erased");
});
