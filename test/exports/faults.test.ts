import { gunzipSync } from "node:zlib";
import { hourMs, TrajectoryError } from "@trajectory/core";
import { ExportRegistry, filesOf } from "@trajectory/core/exports";
import { createRuntime } from "@trajectory/core/runtime";
import { createWorker } from "@trajectory/functions/tasks";
import { describe, expect, it, onTestFinished } from "vitest";
import { append, openRig } from "../lifecycle/rig.ts";
import { message, messages } from "../support/api.ts";
import { dyingAt, intercept } from "../support/faults.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";
import { runExport } from "./team.ts";

const failingParts = (backends) =>
  intercept(backends, ({ store, method, args }, perform) => {
    if (store === "exports" && method === "create" && args[0].includes("/objects/"))
      throw new TrajectoryError("unavailable", "storage_unavailable", "S3 did not answer.");
    return perform();
  });

it("an export whose part keeps failing says so, offers no file and raises the alarm", async () => {
  const server = await startTestServer({ wrapBackends: failingParts });
  onTestFinished(() => server.close());
  await server.api.append("s", message("a"));
  expect((await runExport(server, { format: "csv" })).view).toMatchObject({
    status: "failed",
    files: [],
    problem: { detail: "S3 did not answer." },
  });
  expect(server.telemetry.alarms()).toContain("job_failed");
});

it("an export of a damaged session fails, and names the events", async () => {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  for (const event of messages("e", 3)) await server.api.append("s", event);
  await server.stream.settled();
  await server.runtime.backends.commitEraser.delete("s", 3);
  expect((await runExport(server, { format: "json" })).view).toMatchObject({
    status: "failed",
    problem: { detail: expect.stringContaining("s, events 3 to 3") },
  });
});

it("a restart resumes an export, and one that is never resumed is failed", async () => {
  const data = await temporaryFolder();
  onTestFinished(() => removeFolder(data));
  const first = await startTestServer({ data, wrapBackends: failingParts });
  await first.api.append("s", message("a"));
  const path = (await first.api.post("/v1/exports", { format: "json" })).headers.get("location");
  await expect.poll(async () => (await first.api.get(path)).body.status).toBe("running");
  // The server's own clock stays, or the worker that is under way would take the export for dead too.
  const { backends, config } = first.runtime;
  const clock = { ...backends.clock, now: () => Date.now() + 13 * hourMs };
  const later = new ExportRegistry(createRuntime({ ...backends, clock }, config));
  expect(await later.get(path.split("/").at(-1))).toMatchObject({ failure: { code: "export_stalled" } });
  await first.close();

  const second = await startTestServer({ data });
  await expect
    .poll(async () => (await second.api.get(path)).body, { timeout: 60_000 })
    .toMatchObject({ status: "succeeded", counts: { events: 2 } });
  await second.close();
});

describe("a worker killed at each storage call in turn", () => {
  /**
   * The catalog's many empty partitions, and a bundle's look at the 64 leaves before its period, would only repeat one
   * case: a death after a query leaves storage as the call before it did. So those queries do not count as calls.
   */
  const exceptQueries = (doomed, real) => ({
    ...doomed,
    commits: { ...real.commits, put: doomed.commits.put },
    ledger: { ...real.ledger, get: doomed.ledger.get, put: doomed.ledger.put },
    catalog: { ...real.catalog, get: doomed.catalog.get, put: doomed.catalog.put },
  });

  it.each(["csv", "bundle"] as const)(
    "leaves a %s export that the next delivery finishes",
    async (format) => {
      const rig = await openRig();
      onTestFinished(() => rig.close());
      await append(rig.coldFunction(), "s", messages("e", 3));
      const waiting = [];
      const backends = {
        ...rig.backends,
        queue: {
          send: async (queue, tasks) =>
            void (queue === "seal" ? await rig.backends.queue.send(queue, tasks) : waiting.push(...tasks)),
        },
      };
      const registry = new ExportRegistry(rig.coldFunction(backends));
      async function work(on) {
        const worker = createWorker(rig.coldFunction(on));
        for (; waiting.length > 0; waiting.shift())
          await worker.handleTask(waiting[0], { attempt: 1, deadline: rig.deadline() });
      }
      let outcome: string;
      for (let call = 1; outcome !== "finished"; call++) {
        // Each round has a period of its own, with one event in it, so that the rounds make the same calls.
        rig.clock.advance(hourMs);
        const from = rig.clock.now();
        await append(rig.coldFunction(), "s", message(`round-${call}`));
        await rig.coldFunction().projector.project("s");
        const { id } = await registry.start(format, { from, to: null, by: "received" }, "local");
        const doomed = dyingAt(backends, call);
        outcome = await doomed.race(work(exceptQueries(doomed.backends, backends)));
        await work(backends);
        const finished = await registry.get(id);
        expect(finished.status, `killed at call ${call}`).toBe("succeeded");
        // A bundle has the trail too, and in the first round seals all that came before.
        expect(finished.counts.events).toBe(format === "csv" ? 1 : call === 1 ? 7 : 2);
        expect((await filesOf(backends, finished, 100, 0)).items.at(-1).path).toBe("manifest.json");
      }
    },
    600_000,
  );

  it("leaves the scheduled export with each event once", async () => {
    const rig = await openRig();
    onTestFinished(() => rig.close());
    const run = (backends) => createWorker(rig.coldFunction(backends)).runScheduled("export", rig.deadline());
    const sent = [];
    for (let call = 1, outcome = ""; outcome !== "finished"; call++) {
      sent.push(`e${call}`);
      await append(rig.coldFunction(), "s", message(`e${call}`));
      await rig.coldFunction().projector.project("s");
      const doomed = dyingAt(rig.backends, call);
      outcome = await doomed.race(run(doomed.backends));
      await Promise.all([run(rig.backends), run(rig.backends)]);
    }
    let lines = "";
    for await (const { key } of rig.backends.exports.list("scheduled/"))
      lines += gunzipSync(await rig.backends.exports.get(key));
    expect(
      lines
        .trim()
        .split("\n")
        .slice(1)
        .map((line) => JSON.parse(line).id),
    ).toEqual(sent);
  }, 600_000);
});
