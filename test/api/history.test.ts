import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { hashOfLines, message, messages } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: TestServer["api"];
beforeAll(async () => {
  server = await startTestServer({ inlineWorkBytesMax: 100_000 });
  api = server.api;
});
afterAll(() => server.close());

const lines = async (id: string) =>
  (await api.finish(await api.get(`/v1/sessions/${id}/export?format=jsonl`))).text;
const active = async (id: string) =>
  (await api.events(id, "view=active&type=user.message")).map((event) => event.id);
const restore = (id: string, toEvent: string) => api.post(`/v1/sessions/${id}/restore`, { toEvent });
const fork = (id: string, afterEvent: string, forkId: string) =>
  api.post(`/v1/sessions/${id}/fork`, { afterEvent, id: forkId });
const state = async (id: string, query = "") => (await api.get(`/v1/sessions/${id}/state${query}`)).body;

describe("restore", () => {
  it("sets later events aside, and can bring them back", async () => {
    await api.append("r", messages("e", 3));
    await restore("r", "e1");
    await api.append("r", message("e4"));
    expect(await active("r")).toEqual(["e1", "e4"]);
    expect((await api.append("r", message("e2"))).body.events).toEqual([
      { id: "e2", seq: 3, duplicate: true, restoredAway: true },
    ]);

    await api.append("r", { type: "session.restored", data: { toEvent: "e3" } });
    expect(await active("r")).toEqual(["e1", "e2", "e3"]);
    expect((await api.events("r")).filter((event) => event.restoredAway).map(({ seq }) => seq)).toEqual([
      5, 6,
    ]);
    expect(await lines("r")).not.toContain("restoredAway");
  });

  it("creates no session, and names an event that is not there", async () => {
    expect((await restore("absent", "e1")).body.code).toBe("session_not_found");
    expect((await restore("r", "e9")).body.code).toBe("event_not_found");
  });
});

describe("a fork", () => {
  it("is its parent's records byte for byte, and shows its descent by hash", async () => {
    await api.append("p", messages("e", 5));
    const before = await lines("p");
    const made = await fork("p", "e2", "f");
    expect([made.status, made.body]).toMatchObject([
      201,
      { id: "f", parentId: "p", relation: "fork", eventCount: 4 },
    ]);

    const inherited = `${before.split("\n").slice(0, 3).join("\n")}\n`;
    expect((await lines("f")).startsWith(inherited)).toBe(true);
    expect(hashOfLines(await lines("f"))).toBe(made.body.head.hash);
    const events = await api.events("f");
    expect(events.map((event) => [event.sessionId, event.inherited])).toEqual([
      ["p", true],
      ["p", true],
      ["p", true],
      ["f", undefined],
    ]);
    expect(events[3]).toMatchObject({
      type: "session.forked",
      parentId: "e2",
      data: { parentSessionId: "p", afterEvent: "e2", parentHash: hashOfLines(inherited) },
    });
    expect(await lines("p")).toBe(before);
  });

  it("knows the ids that it inherited, and no others", async () => {
    const { body } = await api.append("f", [message("e2"), message("e3", "another way")]);
    expect(body.events.map(({ duplicate }) => duplicate)).toEqual([true, false]);
  });

  it("can be forked, and made at a restored-away event", async () => {
    await fork("f", "e3", "ff");
    expect((await api.events("ff")).map(({ sessionId }) => sessionId)).toEqual([
      "p",
      "p",
      "p",
      "f",
      "f",
      "ff",
    ]);
    await fork("r", "e4", "abandoned");
    expect(await active("abandoned")).toEqual(["e1", "e4"]);
  });

  it("takes no id that is in use, even in a race", async () => {
    const results = await Promise.all([
      fork("p", "e1", "contested"),
      fork("p", "e2", "contested"),
      fork("p", "e1", "p"),
    ]);
    expect(results.map(({ status }) => status).sort()).toEqual([201, 409, 409]);
  });

  it("is exact while its parent is appended to and restored", async () => {
    await api.append("busy", messages("e", 5));
    const appends = messages("late", 8).map((event) => api.append("busy", event));
    const [made] = await Promise.all([fork("busy", "e4", "calm"), restore("busy", "e2"), ...appends]);
    expect(await active("calm")).toEqual(["e1", "e2", "e3", "e4"]);
    expect(hashOfLines(await lines("calm"))).toBe(made.body.head.hash);
    const events = await api.events("busy");
    const after = events.slice(events.findIndex(({ type }) => type === "session.restored") + 1);
    expect(await active("busy")).toEqual(["e1", "e2", ...after.map(({ id }) => id)]);
  });
});

describe("work too long for a request", () => {
  beforeAll(() => api.append("long", messages("e", 500)));

  it("answers 202, and then the fork", async () => {
    const started = await fork("long", "e500", "long-fork");
    expect(started.status).toBe(202);
    expect((await api.finish(started)).body).toMatchObject({ id: "long-fork", eventCount: 502 });
    expect((await api.finish(await fork("long", "e500", "long-fork"))).body.code).toBe("session_id_taken");
  });

  it.each([
    ["report", { user_messages: 500 }],
    ["state?at=e499", { eventId: "e499" }],
    ["context", { format: "openai" }],
    ["export", { 500: { id: "e500" } }],
  ])("answers 202, and then the %s", async (path, expected) => {
    const started = await api.get(`/v1/sessions/long/${path}`);
    expect(started.status).toBe(202);
    expect({ ...(await api.finish(started)).body }).toMatchObject(expected);
  });
});

describe("a request, allowed, an edit and its result", () => {
  const params = { action: "edit", path: "a.ts" };
  beforeAll(async () => {
    await api.append("edit", [
      message("task"),
      { id: "ask", type: "tool.approval.requested", data: { tool: "file_edit", params } },
    ]);
    await api.post("/v1/sessions/edit/approvals/ask", { decision: "allowed" });
    await api.append("edit", [
      { id: "call", type: "tool.call", data: { tool: "file_edit", params } },
      { id: "done", type: "tool.result", data: { toolCallId: "call", status: "success" } },
    ]);
  });

  it("have a state at each event", async () => {
    expect(await state("edit", "?at=ask")).toMatchObject({
      pendingApprovals: [{ id: "ask" }],
      openCalls: [],
    });
    expect(await state("edit", "?at=call")).toMatchObject({
      pendingApprovals: [],
      openCalls: [{ id: "call", tool: "file_edit" }],
    });
    expect(await state("edit")).toMatchObject({
      eventId: "done",
      openCalls: [],
      counters: { tool_calls: 1, tool_results: 1 },
    });
  });

  it("forked at the edit show a call with no result, and a context that closes it", async () => {
    await fork("edit", "call", "cut");
    expect((await state("cut")).openCalls).toMatchObject([{ id: "call" }]);
    const [asked, answered] = (await api.get("/v1/sessions/cut/context?format=openai")).body.messages.slice(
      -2,
    );
    expect(answered).toMatchObject({ role: "tool", tool_call_id: asked.tool_calls[0].id });
  });

  it("restored to the request are pending again, and still in the report", async () => {
    await restore("edit", "ask");
    await server.stream.settled();
    expect((await state("edit")).pendingApprovals).toMatchObject([{ id: "ask" }]);
    expect(await api.all("/v1/approvals", "approvals")).toMatchObject([{ sessionId: "edit", id: "ask" }]);
    const { body } = await api.get("/v1/sessions/edit/report");
    expect(body).toMatchObject({ files_modified: ["a.ts"], approvals: [{ decision: "allowed" }] });
    expect((await api.post("/v1/sessions/edit/approvals/ask", { decision: "denied" })).status).toBe(200);
  });
});

describe("acting on what was seen, and once", () => {
  it("refuses a restore when the head has moved, but not its own retry", async () => {
    await api.append("moved", messages("e", 3));
    const restoreAt = (expectedSeq) =>
      api.post("/v1/sessions/moved/restore", { toEvent: "e1", id: "back", expectedSeq });
    expect((await restoreAt(3)).body).toMatchObject({ code: "unexpected_seq", head: { seq: 4 } });
    expect((await restoreAt(4)).body.events).toEqual([{ id: "back", seq: 5, duplicate: false }]);
    expect((await restoreAt(4)).body.events).toEqual([{ id: "back", seq: 5, duplicate: true }]);
  });

  it.each([
    ["small", 10, undefined],
    ["named", 10, "named-fork"],
    ["large", 200_000, undefined],
  ])("makes one fork of a %s session for one key", async (parent, chars, id) => {
    await api.append(parent, [message("e1", "x".repeat(chars)), message("e2")]);
    const forkWith = async (idempotencyKey) =>
      (
        await api.finish(
          await api.post(`/v1/sessions/${parent}/fork`, { afterEvent: "e2", id, idempotencyKey }),
        )
      ).body;
    const [first, racing] = await Promise.all([forkWith("k"), forkWith("k")]);
    expect(first.parentId).toBe(parent);
    expect([racing.id, (await forkWith("k")).id]).toEqual([first.id, first.id]);
    const other = await forkWith("other");
    if (id) expect(other.code).toBe("session_id_taken");
    else expect(other).toMatchObject({ parentId: parent, id: expect.not.stringMatching(first.id) });
  });

  it("lists a waiting request only where it was made, also after a restore in the fork", async () => {
    await api.append("asks", { id: "ask", type: "tool.approval.requested", data: { live: true } });
    await fork("asks", "ask", "copy");
    await restore("copy", "ask");
    await api.append("copy", { id: "own", type: "tool.approval.requested", data: { live: true } });
    const listed = (await api.all("/v1/approvals", "approvals")).map(
      ({ sessionId, id }) => `${sessionId} ${id}`,
    );
    expect(listed.filter((name) => /^(asks|copy) /.test(name)).sort()).toEqual(["asks ask", "copy own"]);
    expect((await state("copy")).pendingApprovals.map(({ inherited }) => inherited)).toEqual([
      true,
      undefined,
    ]);
  });
});
