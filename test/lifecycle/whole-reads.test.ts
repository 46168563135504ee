import { dayMs, hourMs } from "@trajectory/core";
import { createWorker } from "@trajectory/functions/tasks";
import { afterAll, beforeAll, expect, it } from "vitest";
import { messages } from "../support/api.ts";
import { counting } from "../support/faults.ts";
import { append, bulky, idsIn, openRig, type Rig } from "./rig.ts";

let rig: Rig;
beforeAll(async () => {
  rig = await openRig();
});
afterAll(() => rig.close());

/** Reads as an export does. `between` happens after the head has come. */
async function readWhole(sessionId: string, between = async () => {}) {
  const { backends, calls } = counting(rig.backends);
  const { log } = rig.coldFunction(backends);
  const head = await log.reader.headWithStart(sessionId);
  await between();
  const ids = [];
  for await (const records of log.records(head)) ids.push(...records.map(({ header }) => header.id));
  return { ids: ids.slice(1), queries: calls.filter((call) => call === "commits.query").length };
}

async function archiveAndTrim() {
  for (const ms of [31 * dayMs, 2 * hourMs, 2 * hourMs]) {
    rig.clock.advance(ms);
    await createWorker(rig.coldFunction()).runScheduled("lifecycle", rig.deadline());
  }
}

async function record(sessionId: string, batches: unknown[]) {
  const runtime = rig.coldFunction();
  for (const batch of batches) await append(runtime, sessionId, batch);
  await runtime.projector.project(sessionId);
  return idsIn(runtime, sessionId);
}

it("finds no head for a session that does not exist", async () => {
  expect(await rig.coldFunction().log.reader.headWithStart("absent")).toBeUndefined();
});

it("reads a small session with one query, while it is moved to the archive, and after it has gone on", async () => {
  const ids = await record("small", [messages("a", 3), bulky("b"), messages("c", 2), messages("d", 1)]);
  expect(await readWhole("small")).toEqual({ ids, queries: 1 });
  expect((await readWhole("small", archiveAndTrim)).ids).toEqual(ids);
  expect((await rig.backends.commits.query({ sessionId: "small" })).commits).toHaveLength(1);

  const longer = await record("small", [messages("e", 2), messages("f", 2)]);
  expect(await readWhole("small")).toEqual({ ids: longer, queries: 1 });
});

it("reads on past the first page of a large one", async () => {
  const nearlyFull = (id) => ({ ...bulky(id), data: { noise: bulky(id).data.noise.slice(0, 40_000) } });
  const ids = await record(
    "large",
    Array.from({ length: 80 }, (_, at) => nearlyFull(`e${at}`)),
  );
  expect((await rig.backends.commits.query({ sessionId: "large" })).more).toBe(true);
  expect((await readWhole("large")).ids).toEqual(ids);
});
