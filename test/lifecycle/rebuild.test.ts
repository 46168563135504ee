import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { dayMs, minuteMs } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import { entryKey, listSessions, statsKey, statsShards, teamStats } from "@trajectory/core/derived";
import { Budget } from "@trajectory/core/jobs";
import { rebuildOutdated, runLifecycle } from "@trajectory/core/lifecycle";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { counting, dyingAt, intercept } from "../support/faults.ts";
import { temporaryFolder } from "../support/server.ts";
import { append, openRig, type Rig } from "./rig.ts";

let rig: Rig;
afterEach(() => rig.close());

const stats = () => teamStats(rig.backends, localCaller, { from: null, to: null });
const lifecycle = () => runLifecycle(rig.coldFunction(), rig.deadline());

async function editRow(key, edit: (body) => void) {
  const row = await rig.backends.catalog.get(key);
  const body = JSON.parse(row.body);
  edit(body);
  await rig.backends.catalog.put({ ...row, version: row.version + 1, body: JSON.stringify(body) });
}

describe("what release 0.1.0 stored", () => {
  const fixture = join(import.meta.dirname, "../compatibility/fixtures/0.1.0");
  const { answers, sessions } = JSON.parse(readFileSync(join(fixture, "expected.json"), "utf8"));
  const released = answers["/v1/stats"];
  beforeEach(async () => {
    const data = await temporaryFolder();
    execFileSync("tar", ["-xzf", join(fixture, "data.tar.gz"), "-C", data]);
    rig = await openRig(data);
  });

  /** Rewrites the rows in their released shape, as if that release's rules had counted every tool call twice. */
  async function doubleToolCalls() {
    const double = (shares = []) => {
      for (const [, , , , counts] of shares) counts[3] *= 2;
    };
    for (const partition of statsShards.flatMap((shard) => [`stats${shard}`, `rollup${shard}`])) {
      for (const row of (await rig.backends.catalog.query({ partition, limit: 1000 })).rows) {
        await editRow(row, ({ actors = [], rolled, shares }) => {
          for (const { main } of actors) if (main) main[1] *= 2;
          double(rolled?.shares ?? shares);
        });
      }
    }
    await editRow(entryKey("waiting"), ({ listing }) => {
      listing.counters.tool_calls *= 2;
    });
  }

  it("has statistics, stored by position, that read right before any rebuild", async () => {
    // That release stored no models, so its tokens have no price yet.
    expect((await stats()).totals).toMatchObject({ cost_usd: null, unpriced_tokens: 24_360 });
    expect(await stats()).toMatchObject(released);
  });

  it("is rebuilt by the lifecycle job, run twice at once, and keeps its snapshots and purged counts", async () => {
    await doubleToolCalls();
    expect((await stats()).totals.tool_calls).toBe(2 * released.totals.tool_calls);
    await Promise.all([lifecycle(), lifecycle()]);
    expect(await stats()).toMatchObject(released);
    const listed = await listSessions(rig.coldFunction(), localCaller, { sort: "created", limit: 100 });
    expect(listed.items.map(({ counters }) => counters)).toEqual(
      sessions.map(({ session }) => session.counters),
    );

    const { catalog, snapshots } = rig.coldFunction();
    const entry = await catalog.get("waiting");
    expect(entry.snapshots.map((seq) => ({ seq }))).toEqual(
      answers["/v1/sessions/waiting/snapshots"].snapshots,
    );
    for (const seq of entry.snapshots)
      expect((await snapshots.get("waiting", seq)).generation).toBe(entry.generation);

    await lifecycle();
    expect(await stats()).toMatchObject(released);
    const { backends, calls } = counting(rig.backends);
    await rebuildOutdated(rig.coldFunction(backends), new Budget(rig.clock, rig.deadline()));
    expect(calls).toEqual(["control.get"]);
    expect(rig.telemetry.alarms()).toEqual([]);
  });

  it("counts a row once when that release's job rolls it up while this release rebuilds it", async () => {
    // That job has added the rows to their roll-ups, and has yet to record this in the rows.
    const rows = [];
    for (const shard of statsShards)
      rows.push(...(await rig.backends.catalog.query({ partition: `stats${shard}`, limit: 1000 })).rows);
    const contributions = rows.map(({ body }) => JSON.parse(body).rolled);
    expect(contributions.some(Boolean)).toBe(true);
    for (const row of rows) await editRow(row, (body) => delete body.rolled);

    await rebuildOutdated(rig.coldFunction(), new Budget(rig.clock, rig.deadline()));
    for (const [n, row] of rows.entries())
      await editRow(row, (body) => Object.assign(body, { rolled: contributions[n] }));
    expect(await stats()).toMatchObject(released);
    await lifecycle();
    expect(await stats()).toMatchObject(released);
  });

  it("is rebuilt over several runs when each has little time", async () => {
    await doubleToolCalls();
    const slow = intercept(rig.backends, ({ store }, perform) => {
      if (store === "commits") rig.clock.advance(2 * minuteMs);
      return perform();
    });
    const run = () => {
      const runtime = rig.coldFunction(slow);
      runtime.projector.sliceRecordsMax = 60;
      return rebuildOutdated(runtime, new Budget(rig.clock, rig.deadline()));
    };
    let runs = 1;
    while (!(await run()).complete) expect(++runs).toBeLessThan(30);
    expect(runs).toBeGreaterThan(1);
    expect(await stats()).toMatchObject(released);
  });
});

describe("a rebuild", () => {
  const march = Date.UTC(2026, 2, 1);
  const calls = (days: number[]) =>
    days.map((day) => ({ type: "tool.call", timestamp: march + day * dayMs }));
  const toolCalls = async () => (await stats()).totals.tool_calls;
  function projector(on = rig.backends) {
    const runtime = rig.coldFunction(on);
    runtime.projector.sliceRecordsMax = 4;
    return runtime.projector;
  }
  beforeEach(async () => {
    rig = await openRig();
    await append(rig.coldFunction(), "s", [message("m", "A secret"), ...calls([0, 1, 0, 1, 0])]);
    await projector().project("s");
  });

  it("neither drops nor doubles a count when it is killed at each storage call, and then runs twice at once", async () => {
    await lifecycle();
    for (let at = 1, outcome = ""; outcome !== "finished"; at++) {
      const doomed = dyingAt(rig.backends, at);
      outcome = await doomed.race(projector(doomed.backends).rebuild("s"));
      expect(await toolCalls()).toBe(5);
      expect((await rig.coldFunction().catalog.get("s")).listing.counters.tool_calls).toBe(5);
      await Promise.all([projector().project("s"), projector().project("s")]);
      expect(await toolCalls()).toBe(5);
    }
    await append(rig.coldFunction(), "s", calls([0]));
    await projector().project("s");
    expect(await toolCalls()).toBe(6);
  });

  it("is not undone by a projection that it overtakes at any storage call", async () => {
    for (let at = 1, overtaken = true; overtaken; at++) {
      await append(rig.coldFunction(), "s", calls([0]));
      let count = 0;
      overtaken = false;
      const racing = intercept(rig.backends, async (_call, perform) => {
        if (++count === at) {
          overtaken = true;
          await rig.coldFunction().projector.rebuild("s");
        }
        return perform();
      });
      await projector(racing).project("s");
      expect(await toolCalls()).toBe(5 + at);
    }
  });

  it.each([
    ["the next projection", () => projector().project("s")],
    ["the lifecycle job", lifecycle],
  ])("is begun by %s when a function of release 0.1.0 has projected the session since", async (_, mend) => {
    await lifecycle();
    const { head } = await append(rig.coldFunction(), "s", calls([0, 1]));
    // That release moves the entry on, keeps the members that it does not know, and cannot count into the rows.
    await editRow(entryKey("s"), (entry) => {
      entry.projectedSeq = head.seq;
      entry.listing.head = head;
    });
    await mend();
    expect(await toolCalls()).toBe(7);
  });

  it("follows the loss of the catalog entry, and counts on", async () => {
    await projector().rebuild("s");
    await rig.backends.catalog.delete(entryKey("s"));
    rig.clock.advance(minuteMs);
    await append(rig.coldFunction(), "s", calls([0]));
    await projector().project("s");
    expect(await toolCalls()).toBe(6);
  });

  it("leaves alone a row of a later format, and says that it needs a newer release", async () => {
    await editRow(statsKey("s", "2026-03-01"), (row) => {
      row.v = 99;
    });
    await expect(projector().rebuild("s")).rejects.toMatchObject({ code: "unsupported_format" });
    await expect(stats()).rejects.toMatchObject({ code: "unsupported_format" });
  });
});
