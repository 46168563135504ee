import { afterEach, beforeEach, expect, it } from "vitest";
import { TrajectoryError } from "../../packages/core/src/errors.ts";
import { hourMs } from "../../packages/core/src/limits.ts";
import { message } from "../support/api.ts";
import { intercept, type StorageCall } from "../support/faults.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: TestServer["api"];
let clock: ReturnType<typeof movableClock>;
let calls: StorageCall[];
let outage: Error | undefined;
/** The third page. The server remembers the head and the block that the second ended within. */
let third: string;
const archiveAll = async () => api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
const logCalls = () =>
  calls.filter(({ store }) => store === "commits" || store === "data").map(({ args }) => args[0]);
const seqsOf = (events) => events.map(({ seq }) => seq);

beforeEach(async () => {
  clock = movableClock();
  calls = [];
  outage = undefined;
  const wrapBackends = (backends) =>
    intercept(backends, (call, perform) => {
      calls.push(call);
      return outage && call.store === "data" ? Promise.reject(outage) : perform();
    });
  server = await startTestServer({ clock, auth: true, wrapBackends });
  api = server.api;
  await api.append(
    "s",
    Array.from({ length: 59 }, (_, at) => message(`e${at + 2}`, "word ".repeat(3000))),
  );
  await archiveAll();
  const pageAfter = ({ body }) => `/v1/sessions/s/events?limit=5&cursor=${body.nextCursor}`;
  third = pageAfter(await api.get(pageAfter(await api.get("/v1/sessions/s/events?limit=5"))));
});
afterEach(() => server.close());

it.each([1, 7, 18, 25])("pages through an archive of several blocks, %i at a time", async (limit) => {
  const all = await api.events("s");
  expect(all).toHaveLength(60);
  const [up, down] = await Promise.all([
    api.events("s", `limit=${limit}`),
    api.events("s", `limit=${limit}&order=desc`),
  ]);
  expect([up, down.reverse()]).toEqual([all, all]);
});

it("gives the same page when it is asked for again", async () => {
  const { body } = await api.get(third);
  expect(seqsOf(body.events)).toEqual([11, 12, 13, 14, 15]);
  expect((await api.get(third)).body).toEqual(body);
});

it("shows the newest of the appends since the page before", async () => {
  await api.append("s", message("a"));
  const { head } = (await api.append("s", message("b"))).body;
  expect((await api.get(third)).body.head).toEqual(head);
});

it("marks what was restored away since the page before", async () => {
  await api.post("/v1/sessions/s/restore", { toEvent: "e12" });
  const { events } = (await api.get(third)).body;
  expect(seqsOf(events.filter(({ restoredAway }) => restoredAway))).toEqual([13, 14, 15]);
});

it("gives nothing of a session that was purged since the page before", async () => {
  await api.finish(await api.post("/v1/clean", { sessions: [{ id: "s", seq: 60 }] }));
  expect((await api.get(third)).status).toBe(410);
  clock.advance(2 * hourMs);
  await api.runJob("lifecycle");
  expect((await api.get(third)).status).toBe(410);
});

it("gives nothing to another project's key that has the cursor, and reads no records for it", async () => {
  const other = await server.as("other", "member", ["other"]);
  calls = [];
  expect((await other.get(third)).status).toBe(404);
  expect(logCalls()).toEqual([{ sessionId: "s", descending: true, limit: 1 }]);
});

it("asks only for a newer head when the page lies in the block that the last one ended within", async () => {
  calls = [];
  expect((await api.get(third)).status).toBe(200);
  expect(logCalls()).toEqual([{ sessionId: "s", from: 61, descending: true, limit: 1 }]);
});

it("gives a last page what was appended since the page before", async () => {
  const { nextCursor } = (await api.get("/v1/sessions/s/events?limit=58")).body;
  await api.append("s", message("late"));
  const { body } = await api.get(`/v1/sessions/s/events?cursor=${nextCursor}`);
  expect([seqsOf(body.events), body.nextCursor]).toEqual([[59, 60, 61], null]);
});

it("keeps its block from every other reader, who must see what storage holds", async () => {
  const { log } = server.runtime;
  const head = await log.open("s");
  calls = [];
  for await (const records of log.records(head, { first: 11, last: 15 })) expect(records).toHaveLength(5);
  expect(calls.filter(({ store }) => store === "data")).toHaveLength(1);
});

it("says why when the next page cannot be read", async () => {
  outage = new TrajectoryError("unavailable", "timed_out", "The bucket timed out.");
  const { status, body } = await api.get(third.replace("limit=5", "limit=40"));
  expect([status, body.detail]).toEqual([503, outage.message]);
});
