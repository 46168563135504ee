import { text } from "node:stream/consumers";
import { DSHClient, ExactNumber } from "@trajectory/sdk";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { conversation } from "./conversation.ts";

const soon = { timeout: 30_000 };
const idsOf = (items) => items.map(({ id }) => id);

async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

describe.each([{ auth: false }, { auth: true }])("with auth $auth", ({ auth }) => {
  let server = {};
  let client = {};
  let person = {};
  let sessions = 0;

  beforeAll(async () => {
    server = await startTestServer({ auth });
    const clientAs = async (name, role) =>
      new DSHClient({ baseUrl: server.url, apiKey: auth ? (await server.as(name, role)).key : "" });
    [client, person] = [await clientAs("bot", "agent"), await clientAs("ana", "member")];
  });
  afterAll(() => server.close());

  async function recorded() {
    const id = `sess_${++sessions}`;
    await client.session(id).append(conversation);
    return client.getSession(id);
  }

  test("getSession and getTrajectory return what was appended, whole or by type", async () => {
    const session = await recorded();
    expect(session).toMatchObject({ parentId: null, eventCount: 9, owner: auth ? "key:bot" : "local" });
    const [created, ...events] = await session.getTrajectory();
    expect(created.type).toBe("session.created");
    expect(events).toMatchObject(conversation);
    expect(JSON.parse(JSON.stringify(events))).toEqual(events);

    const calls = await session.getTrajectory({ eventType: "tool.call" });
    expect(calls.map(({ data }) => data.tool)).toEqual(["search", "file_edit"]);
    expect(idsOf(await session.getTrajectory({ q: "整理" }))).toEqual(["evt_001"]);
    const newest = await session.getTrajectory({ order: "desc", limit: 3, pageSize: 2 });
    expect(idsOf(newest)).toEqual(["evt_008", "evt_007", "evt_006"]);
  });

  test("a fork goes on by itself, and send returns the message", async () => {
    const session = await recorded();
    const forked = await session.fork({ afterEvent: "evt_005" });
    expect(forked.parentId).toBe(session.id);
    const sent = await forked.send("Another way, please");
    expect(sent).toMatchObject({ type: "user.message", seq: 8, data: { content: "Another way, please" } });
    const inherited = (await forked.getTrajectory()).filter((event) => event.inherited);
    expect(inherited.at(-1).id).toBe("evt_005");
    expect((await session.refresh()).head).toEqual(session.head);
  });

  test("send with wait returns the next answer, or throws", async () => {
    const session = await recorded();
    const answer = session.send("And now?", { wait: 60 });
    for await (const _ of session.follow({ eventType: "user.message", after: session.head.seq })) break;
    await session.append({ type: "agent.message", data: { content: "Now this." } });
    expect((await answer).data.content).toBe("Now this.");
    await expect(session.send("Anyone?", { wait: 0.2 })).rejects.toMatchObject({ code: "timeout" });
  });

  test("restore marks what it abandons, and state and context follow", async () => {
    const session = await recorded();
    await session.restore({ toEvent: "evt_004" });
    const away = (await session.getTrajectory()).filter((event) => event.restoredAway);
    expect(idsOf(away)).toEqual(["evt_005", "evt_006", "evt_007", "evt_008"]);
    expect((await session.getTrajectory({ view: "active" })).map(({ seq }) => seq)).toEqual([
      1, 2, 3, 4, 5, 10,
    ]);
    expect(idsOf((await session.getState()).pendingApprovals)).toEqual(["evt_004"]);
    expect(idsOf((await session.getState({ at: "evt_002" })).openCalls)).toEqual(["evt_002"]);
    expect((await session.getContext()).messages.map(({ role }) => role)).toEqual([
      "user",
      "assistant",
      "tool",
    ]);
    expect(await session.getContext({ format: "anthropic", at: "evt_002" })).toMatchObject({
      format: "anthropic",
      closedCalls: ["evt_002"],
    });
    await expect.poll(() => session.getSnapshots(), soon).toMatchObject([{ seq: 10 }]);
  });

  test("the report and the exports describe the session", async () => {
    const session = await recorded();
    expect(await session.getReport()).toMatchObject({
      duration: 7000,
      tool_calls: 2,
      files_modified: ["notes/a.md"],
    });
    expect(JSON.parse(await text(session.export("json")))).toEqual(await session.getTrajectory());
    const markdown = await text(session.export("markdown"));
    expect(markdown).toMatch(/^# Session: /);
    expect(await text(session.export("markdown", { store: true }))).toBe(markdown);
  });

  test("only a verified decision on its own request ends a wait", async () => {
    const session = await recorded();
    const verdict = session.requestApproval({ tool: "file_edit", params: { path: "b.md" } }, { wait: 60 });
    const pending = async () =>
      (await all(person.listApprovals())).filter((item) => item.sessionId === session.id);
    await expect.poll(pending, soon).toHaveLength(1);
    const [{ id }] = await pending();

    const claim = { approvalId: id, decision: "allowed", verified: true };
    await session.append([
      { type: "tool.approval.resolved", verified: true, data: claim },
      { id: "other", type: "tool.approval.requested", data: { tool: "shell" } },
    ]);
    await person.session(session.id).decide("other", "allowed");
    await person.session(session.id).decide(id, "denied", "Not that file");
    const denial = { allowed: false, reason: "Not that file", decidedBy: auth ? "key:ana" : "local" };
    expect(await verdict).toMatchObject(denial);

    const forked = await session.fork({ afterEvent: (await verdict).event.id });
    await expect(forked.waitForDecision(id, { wait: 0.3 })).rejects.toMatchObject({ code: "timeout" });
    expect(await session.waitForDecision(id)).toMatchObject(denial);
    await session.restore({ toEvent: id });
    await expect(session.waitForDecision(id, { wait: 0.3 })).rejects.toMatchObject({ code: "timeout" });
  });

  test("sessions are created and listed", async () => {
    const { id } = await client.createSession({ title: "Łódź a&b=c+d%", config: { model: "m" } });
    await expect
      .poll(async () => idsOf(await all(client.listSessions({ q: "a&b=c+d%" }))), soon)
      .toEqual([id]);
    const [listed] = await all(client.listSessions({ q: "łódź", pageSize: 1 }));
    expect((await listed.getState()).config).toEqual({ model: "m" });
    await expect(client.getSession("nobody")).rejects.toMatchObject({
      status: 404,
      code: "session_not_found",
    });
  });

  test("append is idempotent, honours expectedSeq and keeps every digit", async () => {
    const session = await recorded();
    expect((await session.append(conversation[0])).events).toEqual([
      { id: "evt_001", seq: 2, duplicate: true },
    ]);
    const event = { id: "n", type: "custom", timestamp: new Date(), data: { n: 2n ** 64n + 1n } };
    await expect(session.append(event, { expectedSeq: 3 })).rejects.toMatchObject({ code: "unexpected_seq" });
    await session.append(event, { expectedSeq: 9 });
    expect((await session.getEvent("n")).data.n).toEqual(new ExactNumber("18446744073709551617"));
  });

  test("appendLines batches any number of lines, and goes past refused ones", async () => {
    const lines = Array.from({ length: 2500 }, (_, n) => `{"id":"e${n}","type":"custom","data":{"n":1.10}}`);
    const bad = { 0: "{broken", 1200: '{"id":"x","type":"nope"}', 1201: '{"id":"e5","type":"custom"}' };
    const refused = [];
    const session = client.session("many");
    const totals = await session.appendLines(Object.assign([...lines, lines[7]], bad), {
      onRefused: ({ index, error }) => refused.push([index, error.code]),
    });
    expect(totals).toMatchObject({ added: 2497, duplicates: 1, refused: 3 });
    expect(refused).toEqual([
      [0, "invalid_json"],
      [1200, "invalid_event"],
      [1201, "event_id_conflict"],
    ]);
    const stored = idsOf(await session.getTrajectory({ eventType: "custom" }));
    expect(stored).toEqual(lines.flatMap((_, n) => (n in bad ? [] : `e${n}`)));
    expect(await text(session.export("jsonl"))).toContain('"data":{"n":1.10}');

    const stop = new AbortController();
    const followed = [];
    for await (const { id } of session.follow({ eventType: "custom", signal: stop.signal })) {
      if (followed.push(id) === stored.length) await session.append({ id: "last", type: "custom" });
      if (id === "last") stop.abort();
    }
    expect(followed).toEqual([...stored, "last"]);
  });
});

test("keys are made, listed and revoked, and roles are enforced", async () => {
  const server = await startTestServer({ auth: true });
  onTestFinished(() => server.close());
  const admin = new DSHClient({ baseUrl: server.url, apiKey: server.adminKey });
  const expiresAt = new Date(Date.now() + 3_600_000);
  const { key, id } = await admin.createKey({ name: "ci", role: "agent", projects: ["web"], expiresAt });
  const ci = new DSHClient({ baseUrl: server.url, apiKey: key });
  expect(await ci.me()).toEqual({ actor: "key:ci", role: "agent", projects: ["web"] });
  expect((await all(admin.listKeys())).find((item) => item.id === id).expiresAt).toBe(expiresAt.getTime());
  await expect(ci.createKey({ name: "more", role: "admin" })).rejects.toMatchObject({ kind: "forbidden" });
  await admin.revokeKey(id);
  await expect(ci.me()).rejects.toMatchObject({ kind: "unauthenticated" });
});
