import { hourMs, limits, TrajectoryError } from "@trajectory/core";
import { afterEach, beforeEach, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { intercept, type StorageCall } from "../support/faults.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: TestServer["api"];
let clock: ReturnType<typeof movableClock>;
let calls: StorageCall[];
let failuresLeft: number;
/** The third page. The server remembers the head and the block that the second ended within. */
let third: string;
const outage = new TrajectoryError("unavailable", "timed_out", "The bucket timed out.");
const headQuery = { sessionId: "s", descending: true, limit: 1 };
const newerHeadQuery = { ...headQuery, from: 61 };
const archiveAll = async () => api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
const logCalls = () =>
  calls.filter(({ store }) => store === "commits" || store === "data").map(({ args }) => args[0]);
const seqsOf = (events) => events.map(({ seq }) => seq);

beforeEach(async () => {
  clock = movableClock();
  calls = [];
  failuresLeft = 0;
  const wrapBackends = (backends) =>
    intercept(backends, (call, perform) => {
      calls.push(call);
      return call.store === "data" && failuresLeft-- > 0 ? Promise.reject(outage) : perform();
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
  expect(logCalls()).toEqual([headQuery]);
});

it.each(["asc", "desc"])("asks only for a newer head to go on within a block, in %s order", async (order) => {
  const first = `/v1/sessions/s/events?limit=2&order=${order}`;
  const { nextCursor } = (await api.get(first)).body;
  calls = [];
  expect((await api.get(`${first}&cursor=${nextCursor}`)).body.events).toHaveLength(2);
  expect(logCalls()).toEqual([newerHeadQuery]);
});

it("does not read a middle page again because of an append", async () => {
  await api.append("s", message("late"));
  calls = [];
  expect((await api.get(third.replace("limit=5", "limit=40"))).body.events).toHaveLength(40);
  expect(calls.filter(({ store }) => store === "data")).toHaveLength(1);
});

it("keeps two sessions apart that stopped at the same seq", async () => {
  await api.append(
    "t",
    Array.from({ length: 19 }, (_, at) => message(`t${at + 2}`)),
  );
  await api.get("/v1/sessions/t/events?limit=10");
  const { events } = (await api.get(third)).body;
  expect(events.map(({ id }) => id)).toEqual(["e11", "e12", "e13", "e14", "e15"]);
});

it.each([
  ["it has been used", () => api.get(third)],
  ["it is too old", () => clock.advance(limits.headTrustMs + 1)],
  ["the clock has gone back", () => clock.advance(-limits.headTrustMs)],
  [
    "later ones have taken its memory",
    async () => {
      // Each of these commits is one block of 200 KB, and a page ends inside each.
      const large = (id) => message(id, "word ".repeat(20_000));
      for (let at = 0; at < 25; at++) await api.append("t", [large(`a${at}`), large(`b${at}`)]);
      for (let seq = 50; seq > 1; seq -= 2) await api.get(`/v1/sessions/t/events?limit=1&after=${seq - 1}`);
    },
  ],
])("forgets where a page ended once %s", async (_, happen) => {
  await happen();
  calls = [];
  expect(seqsOf((await api.get(third)).body.events)).toEqual([11, 12, 13, 14, 15]);
  expect(logCalls()[0]).toEqual(headQuery);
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

it("reads the page again if reading ahead failed", async () => {
  failuresLeft = 1;
  const { body } = await api.get(third.replace("limit=5", "limit=40"));
  expect([body.events.length, failuresLeft < 1]).toEqual([40, true]);
});

it("says why when the next page cannot be read", async () => {
  failuresLeft = Number.POSITIVE_INFINITY;
  const { status, body } = await api.get(third.replace("limit=5", "limit=40"));
  expect([status, body.detail]).toEqual([503, outage.message]);
});
