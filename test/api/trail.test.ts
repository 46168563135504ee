import { hourMs, TrajectoryError } from "@trajectory/core";
import { expect, it, onTestFinished, vi } from "vitest";
import { messages } from "../support/api.ts";
import { movableClock, removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

async function start(options = {}) {
  const clock = movableClock();
  clock.advance(hourMs - (clock.now() % hourMs));
  const server = await startTestServer({ auth: true, clock, ...options });
  onTestFinished(() => server.close());
  await server.api.append("s", messages("m", 5));
  return { server, clock, auditor: await server.as("ann", "auditor") };
}

/** Read from the log itself, because a read through the API may add to the trail. */
async function trailOf({ runtime: { log } }, actor: string) {
  const entries = [];
  const head = await log.head("_trail");
  for await (const records of head ? log.records(head) : [])
    entries.push(...records.map(({ event }) => event).filter((event) => event.actor === actor));
  return entries.filter(({ type }) => type === "custom").map(({ data }) => data);
}

it("records who exported, pulled and searched what, but not the text, and by default no reads", async () => {
  const { server, auditor } = await start();
  await auditor.events("s");
  await auditor.events("s", "q=M&limit=1");
  await auditor.get("/v1/sessions/absent/events?q=needle");
  await auditor.get("/v1/sessions?q=needle&project=default");
  await auditor.get("/v1/sessions/s/export?format=csv");
  await auditor.get("/v1/sessions/s/export?format=jsonl&pull=true");
  const { id } = (await auditor.post("/v1/exports", { format: "csv", q: "needle" })).body;
  await server.queue.idle();
  await auditor.get(`/v1/exports/${id}`);

  const trail = await trailOf(server, "key:ann");
  expect(trail).toMatchObject([
    { name: "search.made", in: "session", sessionId: "s" },
    { name: "search.made", in: "titles", project: "default" },
    { name: "session.exported", sessionId: "s", format: "csv" },
    { name: "session.pulled", sessionId: "s", seq: 6 },
    { name: "export.started", exportId: id },
    { name: "export.downloaded", exportId: id },
  ]);
  expect(JSON.stringify(trail)).not.toMatch(/needle/i);
});

it("with trail.reads, records a reader once an hour for each session, whichever instance answers", async () => {
  const config = { trail: { reads: true } };
  const { server, clock, auditor } = await start({ config });
  const { data, dynamodbUrl, namePrefix } = server;
  const other = await startTestServer({ auth: true, clock, config, data, dynamodbUrl, namePrefix });
  onTestFinished(() => other.close());
  for (const path of ["s/events", "s/report", "s/events/m1", "absent/events"])
    await auditor.get(`/v1/sessions/${path}`);
  const headers = { authorization: `Bearer ${auditor.key}` };
  expect((await other.api.get("/v1/sessions/s/state", { headers })).status).toBe(200);
  const read = { name: "session.read", sessionId: "s" };
  expect(await trailOf(server, "key:ann")).toEqual([read]);

  clock.advance(hourMs);
  await auditor.get("/v1/sessions/s/context");
  expect(await trailOf(server, "key:ann")).toEqual([read, read]);
});

it("answers reads and searches on a full disk, and records them once there is room", async () => {
  const { server, auditor } = await start({ config: { trail: { reads: true } } });
  const record = vi.spyOn(server.runtime.trail, "record");
  const search = async () => (await auditor.get("/v1/sessions/s/events?q=m")).status;
  record.mockRejectedValue(new TrajectoryError("unavailable", "storage_unavailable", "Try again."));
  expect(await search()).toBe(503);
  record.mockRejectedValue(new TrajectoryError("unavailable", "disk_full", "The disk is full."));
  expect([await search(), await search()]).toEqual([200, 200]);

  record.mockRestore();
  await auditor.get("/v1/sessions?q=m");
  expect(await trailOf(server, "key:ann")).toMatchObject([
    { name: "search.made", in: "titles" },
    { name: "search.made", in: "session", at: expect.any(Number) },
    { name: "session.read", at: expect.any(Number) },
  ]);
});

it("records each change of the reviewed settings once, a change back included", async () => {
  const data = await temporaryFolder();
  onTestFinished(() => removeFolder(data));
  const rules = [{ name: "no-rm", match: { command: "rm -rf" }, action: "deny" }];
  const strict = { rules, retention: { minimum_days: 90 } };
  let trail = [];
  for (const config of [{}, strict, { ...strict, storage: { snapshots: { interval: 5 } } }, { rules }]) {
    const server = await startTestServer({ data, config });
    trail = await trailOf(server, "service");
    await server.close();
  }
  expect(trail).toEqual([
    { name: "settings.changed", rules, retention: expect.objectContaining({ minimumDays: 90 }) },
    { name: "settings.changed", retention: expect.objectContaining({ minimumDays: 0 }) },
  ]);
});
