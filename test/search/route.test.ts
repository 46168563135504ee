import { dayMs, TrajectoryError } from "@trajectory/core";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { erase } from "../erasure/scene.ts";
import { message, messages } from "../support/api.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

const clock = movableClock();
let server: TestServer;
let ann: Awaited<ReturnType<TestServer["as"]>>;
beforeAll(async () => {
  server = await startTestServer({ auth: true, clock });
  ann = await server.as("ann", "agent");
  await server.api.append("older", messages("hit", 3));
  await ann.append("anns", messages("hit", 2));
  await server.api.append("newer", message("hit", "s3cr3t-phrase"));
});
afterAll(() => server.close());

it.each([
  ["", "nothing to search for"],
  ["q=&project=web", "nothing to search for"],
  ["q=%20%20", "q: holds nothing but white space"],
  [`q=${"a".repeat(1001)}`, "q: must be at most 1000 characters"],
  ["regex=(a", "regex: is not a valid regular expression: missing closing )"],
  ["regex=a(?=b)", "no lookaround"],
  ["path=src/{a", "path: has a brace with no partner"],
  ["outcome=fine", "outcome: must be one of success, error"],
  ["type=tool", "must be one of session.created"],
  ["q=a&from=soon", 'from: "soon" is not a date'],
  ["q=a&projct=web", 'unknown field "projct"'],
  ["q=a&cursor=abc", "cursor must be a nextCursor"],
])("refuses bad query %# and names the cause", async (query, cause) => {
  const { status, body } = await ann.get(`/v1/search?${query}`);
  expect([status, body.detail]).toEqual([400, expect.stringContaining(cause)]);
});

it("counts only the caller's sessions, and ends without a hint of the others", async () => {
  const { body } = await ann.get("/v1/search?q=hit&limit=2");
  const { createdAt } = (await ann.get("/v1/sessions/anns")).body;
  expect(body).toMatchObject({ nextCursor: null, complete: true, unreadable: [] });
  expect(body.progress).toEqual({ sessions: 1, events: 3, unreadable: 0, reached: createdAt });
});

it("gives cursors that show nothing, and that serve no other caller or search", async () => {
  const { nextCursor, complete } = (await server.api.get("/v1/search?q=hit&limit=1")).body;
  const later = (await server.api.get(`/v1/search?q=hit&limit=3&cursor=${nextCursor}`)).body;
  expect(later.hits.map(({ sessionId }) => sessionId)).toEqual(["anns", "anns", "older"]);
  expect([complete, later.nextCursor.length]).toEqual([false, nextCursor.length]);
  expect(Buffer.from(nextCursor, "base64url").toString()).not.toContain("progress");
  expect((await ann.get(`/v1/search?q=hit&cursor=${nextCursor}`)).status).toBe(400);
  expect((await server.api.get(`/v1/search?q=hi&cursor=${nextCursor}`)).status).toBe(400);
});

it("records a search in the trail, and its text nowhere", async () => {
  expect((await server.api.get("/v1/search?q=s3cr3t&regex=s3cr3t")).body.hits).toHaveLength(1);
  const trail = await server.api.events("_trail");
  expect(trail.at(-1).data).toMatchObject({ name: "search.made", in: "team", filters: ["regex"] });
  expect(JSON.stringify([trail, server.telemetry.lines])).not.toContain("s3cr3t");
});

const found = async (query: string) =>
  (await server.api.all(`/v1/search?${query}`, "hits")).map(({ sessionId, type }) => `${sessionId} ${type}`);
const bash = (id: string, command: string, more = {}) => ({
  id,
  type: "tool.call",
  data: { tool: "Bash", params: { command }, callId: id, ...more },
});

it("finds a guarded call once, whether or not the agent's log or telemetry tells of it", async () => {
  for (const id of ["proposed", "logged", "telemetry"])
    await server.api.post(`/v1/sessions/${id}/guard`, bash("c", "make clean").data);
  await server.api.append("logged", bash("c", "make clean"));
  await server.api.append("telemetry", bash("c", "make clean", { channel: "logs" }));
  expect(await found("command=make+clean")).toEqual([
    "telemetry custom",
    "logged tool.call",
    "proposed custom",
  ]);
});

it("finds nothing of what an erased event said, in its session or a fork, and shows its stub as erased", async () => {
  const answer = {
    id: "r",
    type: "tool.result",
    data: { toolCallId: "c", status: "error", result: "denied" },
  };
  await server.api.append("erased", [message("m", "Pat Doe"), bash("c", "mail 'Pat Doe'"), answer]);
  await server.api.post("/v1/sessions/erased/fork", { afterEvent: "r", id: "erased-fork" });
  expect(await found("q=pat+doe")).toEqual(["erased user.message", "erased tool.call"]);
  await erase(server.api, "erased", "m", "c");
  for (const query of ["q=pat+doe", "regex=Pat.Doe", "command=mail"]) expect(await found(query)).toEqual([]);
  const { text, body } = await server.api.get("/v1/search?outcome=error");
  expect(body).toMatchObject({ hits: [{ eventId: "c", excerpt: "[Erased]" }], complete: true });
  expect(text).not.toContain("Pat Doe");
});

it("keeps the period of its first page when the day changes", async () => {
  await server.api.append("late", messages("midnight", 2));
  const path = "/v1/search?q=midnight&period=today&limit=1";
  const { nextCursor } = (await server.api.get(path)).body;
  clock.advance(dayMs);
  expect((await server.api.get(`${path}&cursor=${nextCursor}`)).body.hits).toHaveLength(1);
});

it("starts and continues searches while the disk is full", async () => {
  const path = "/v1/search?q=hit&limit=1";
  const { nextCursor } = (await ann.get(path)).body;
  const full = new TrajectoryError("unavailable", "disk_full", "The disk is full.");
  for (const store of ["commits", "control", "catalog"])
    vi.spyOn(server.runtime.backends[store], "put").mockRejectedValue(full);
  onTestFinished(() => void vi.restoreAllMocks());
  expect(await ann.get("/v1/search?tool=Bash")).toMatchObject({ status: 200, body: { complete: true } });
  expect((await ann.get(`${path}&cursor=${nextCursor}`)).body.hits).toHaveLength(1);
});
