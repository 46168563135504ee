import { hourMs } from "@trajectory/core";
import { ErasureRegistry, eraseEvents, finishErasures, statusOf } from "@trajectory/core/erasure";
import { LogRecord, splitOverflow, stubOf } from "@trajectory/core/events";
import { Budget } from "@trajectory/core/jobs";
import { archiveSession, liftHold, placeHold } from "@trajectory/core/lifecycle";
import type { Runtime } from "@trajectory/core/runtime";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { append, openRig, type Rig } from "../lifecycle/rig.ts";
import { message } from "../support/api.ts";
import { intercept, type StorageCall } from "../support/faults.ts";
import { startTestServer } from "../support/server.ts";
import { erase as eraseByApi, storedCopies } from "./scene.ts";

let rig: Rig;
beforeAll(async () => {
  rig = await openRig();
});
afterAll(() => rig.close());

const erase = (runtime: Runtime, sessionId: string) =>
  eraseEvents(runtime, { sessions: [{ sessionId, eventIds: ["m"] }], actor: "local", reason: "asked" });
const runJob = () => finishErasures(rig.coldFunction(), new Budget(rig.clock, rig.deadline()));
const newest = async () => statusOf(rig.backends, (await new ErasureRegistry(rig.backends).list(1)).items[0]);

async function contentIn(sessionId: string) {
  const { log } = rig.coldFunction();
  return (await log.indexes.require(await log.open(sessionId), "m")).event.data.content;
}

async function fork({ log }: Runtime, parentId: string, sessionId: string) {
  const parent = await log.open(parentId);
  const after = await log.indexes.require(parent, "m");
  return log.fork({ parent, after, sessionId, eventId: "forked", actor: "local" });
}

/** A function in which `meanwhile` runs just before its first put to that session. */
function pausedAtPut(sessionId: string, meanwhile: () => Promise<unknown>) {
  let paused = false;
  const around = async ({ store, method, args: [commit] }: StorageCall, perform) => {
    if (!paused && store === "commits" && method === "put" && commit.sessionId === sessionId) {
      paused = true;
      await meanwhile();
    }
    return perform();
  };
  return rig.coldFunction(intercept(rig.backends, around));
}

it("a fork that had copied the content before the erasure does not bring it back", async () => {
  await append(rig.coldFunction(), "a", message("m", "secret of a"));
  const slow = pausedAtPut("a-fork", () => erase(rig.coldFunction(), "a"));
  expect(await fork(slow, "a", "a-fork")).toMatchObject({ lastErasure: 4 });
  expect(await contentIn("a-fork")).toBeUndefined();
  const copies = () => storedCopies(rig.backends, ["a", "a-fork"], "secret of a");
  expect((await copies()).join()).toContain("a-fork/commits/");
  rig.clock.advance(1.1 * hourMs);
  await runJob();
  expect(await copies()).toEqual([]);
});

it("a fork that meets the stubs of an erasure which began after it gets that erasure's order too", async () => {
  await append(rig.coldFunction(), "late", message("m", "secret of late"));
  const beforeItsForks = intercept(rig.backends, ({ method, args: [query] }, perform) =>
    method === "query" && query.partition === "forks/late" ? ordered() : perform(),
  );
  async function ordered() {
    if (await contentIn("late")) return { rows: [], more: false };
    throw new Error("The erasure's function died.");
  }
  let paused = false;
  const slow = rig.coldFunction(
    intercept(rig.backends, async ({ store }, perform) => {
      if (store === "catalog" && !paused) {
        paused = true;
        await expect(erase(rig.coldFunction(beforeItsForks), "late")).rejects.toThrow("died");
        await archiveSession(rig.coldFunction(), "late", new Budget(rig.clock, rig.deadline()));
        await slow.segments.list("late");
      }
      return perform();
    }),
  );
  const parent = await rig.coldFunction().log.open("late");
  const after = await rig.coldFunction().log.indexes.require(parent, "m");
  const request = { parent, after, sessionId: "late-fork", eventId: "forked", actor: "local" };
  expect(await slow.log.fork(request)).toMatchObject({ lastErasure: 4 });
  await runJob();
});

it("a fork of a growing session is copied once, although the session has a stub that nothing ordered", async () => {
  const { log, committer } = rig.coldFunction();
  await append(rig.coldFunction(), "forged", message("first", "hello"));
  const head = await log.open("forged");
  const content = { id: "m", type: "user.message", timestamp: 1, dataJson: "{}" };
  const place = { seq: head.last + 1, sessionId: "forged", receivedAt: head.writtenAt, actor: "local" };
  await committer.put(await committer.prepare(head, head.access, [stubOf(LogRecord.encode(content, place))]));
  let copies = 0;
  const growing = intercept(rig.backends, async ({ store, method }, perform) => {
    if (store === "data" && method === "create" && ++copies < 3)
      await append(rig.coldFunction(), "forged", message(`more${copies}`, "hello"));
    return perform();
  });
  await fork(rig.coldFunction(growing), "forged", "forged-fork");
  expect(copies).toBe(1);
});

describe("overflow events that are stored while an erasure runs", () => {
  const [whole, ...parts] = splitOverflow(JSON.stringify(message("m", "x".repeat(4_100_000))), (json) => ({
    json,
  })).map((line) => JSON.parse(line));
  const send = async (sessionId: string, events: object[]) => {
    for (const event of events) await append(rig.coldFunction(), sessionId, event);
  };

  it("go with their event, from a fork that copied them too", async () => {
    await send("big", [whole, parts[0]]);
    const racing = pausedAtPut("big", async () => {
      await send("big", parts.slice(1, 3));
      const { log } = rig.coldFunction();
      const parent = await log.open("big");
      const after = await log.indexes.require(parent, "m:part2");
      await log.fork({ parent, after, sessionId: "big-fork", eventId: "forked", actor: "local" });
    });
    await erase(racing, "big");
    expect((await newest()).sessions).toMatchObject([
      { id: "big", events: 4 },
      { id: "big-fork", events: 3 },
    ]);
    await send("big", parts.slice(3));
    rig.clock.advance(1.1 * hourMs);
    await runJob();
    expect(await storedCopies(rig.backends, ["big", "big-fork"], "xxxxxxxx")).toEqual([]);
  });

  it("go too if the request dies and the job finishes it", async () => {
    await send("cut", [whole]);
    const dying = pausedAtPut("cut", () => Promise.reject(new Error("The erasure's function died.")));
    await expect(erase(dying, "cut")).rejects.toThrow("died");
    await send("cut", parts.slice(0, 1));
    await runJob();
    rig.clock.advance(1.1 * hourMs);
    await runJob();
    expect(await storedCopies(rig.backends, ["cut"], "xxxxxxxx")).toEqual([]);
    expect((await newest()).state).toBe("removed");
  });
});

it("a hold is not confirmed while an order is on its way, and one that comes first makes the erasure wait", async () => {
  await append(rig.coldFunction(), "b", message("m", "secret of b"));
  await fork(rig.coldFunction(), "b", "b-fork");
  const racing = pausedAtPut("b", async () => {
    const hold = (id: string) => placeHold(rig.coldFunction(), id, "local", null);
    await expect(hold("b")).rejects.toMatchObject({ code: "erasure_under_way" });
    await hold("b-fork");
  });
  await expect(erase(racing, "b")).rejects.toMatchObject({
    code: "session_held",
    extra: { sessions: ["b-fork"] },
  });
  rig.clock.advance(1.1 * hourMs);
  await runJob();
  expect([await contentIn("b"), await contentIn("b-fork")]).toEqual([undefined, "secret of b"]);
  expect(await newest()).toMatchObject({
    state: "unfinished",
    sessions: [{ id: "b" }, { id: "b-fork", hiddenAt: null }],
  });

  await liftHold(rig.coldFunction(), "b-fork", "local");
  await runJob();
  expect([await contentIn("b-fork"), (await newest()).state]).toEqual([undefined, "hidden"]);
  rig.clock.advance(1.1 * hourMs);
  await runJob();
  expect(await storedCopies(rig.backends, ["b", "b-fork"], "secret of b")).toEqual([]);
  expect([(await newest()).state, rig.telemetry.alarms()]).toEqual(["removed", []]);
});

it("a file that a job made before the erasure is no longer handed out", async () => {
  const { api, close } = await startTestServer({ inlineWorkBytesMax: 0 });
  try {
    await api.append("c", message("m", "secret of c"));
    const started = await api.get("/v1/sessions/c/export");
    expect((await api.finish(started)).text).toContain("secret of c");
    await eraseByApi(api, "c", "m");
    expect((await api.get(started.headers.get("location"))).body.code).toBe("file_withdrawn");
    expect((await api.finish(await api.get("/v1/sessions/c/export"))).body[1]).toHaveProperty("erased");
  } finally {
    await close();
  }
});
