import { afterEach, beforeEach, expect, it } from "vitest";
import { hourMs } from "../../packages/core/src/limits.ts";
import { apiClient, message } from "../support/api.ts";
import { movableClock, startTestServer } from "../support/server.ts";

let server;
let api;
let clock;
/** The third page, by which time the server remembers the head and the block that the second ended within. */
let third;
const archiveAll = async () => api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
const seqsOf = (events) => events.map(({ seq }) => seq);

beforeEach(async () => {
  clock = movableClock();
  server = await startTestServer({ clock, auth: true });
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

it("gives nothing to another project's key that has the cursor", async () => {
  const { key } = (await api.post("/v1/keys", { name: "other", role: "reader", projects: ["other"] })).body;
  expect((await apiClient(server.url, key).get(third)).status).toBe(404);
});
