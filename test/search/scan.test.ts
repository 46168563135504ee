import { hourMs, limits, minuteMs } from "@trajectory/core";
import { type Caller, localCaller } from "@trajectory/core/auth";
import { splitOverflow } from "@trajectory/core/events";
import { Budget } from "@trajectory/core/jobs";
import { archiveIdle, runLifecycle } from "@trajectory/core/lifecycle";
import { SearchCursors, type SearchQuery, searchTeam } from "@trajectory/core/search";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { append, openRig, type Rig } from "../lifecycle/rig.ts";
import { message, messages } from "../support/api.ts";
import { counting, intercept } from "../support/faults.ts";

// No stream runs here, so the catalog knows only each session's first append, unless a test projects it.
let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
});
afterEach(() => rig.close());

const ann: Caller = { actor: "key:ann", role: "agent", projects: ["web"] };
const call = (id: string, tool: string, params: unknown, more = {}) => ({
  id,
  type: "tool.call",
  data: { tool, params, ...more },
});
const result = (toolCallId: string, status: string, more = {}) => ({
  id: `${toolCallId}-result`,
  type: "tool.result",
  data: { toolCallId, status, ...more },
});

async function add(id: string, events: unknown, caller = localCaller) {
  rig.clock.advance(10);
  await append(rig.coldFunction(), id, events, caller);
}

async function fork(parentId: string, afterEvent: string, sessionId: string, actor = "local") {
  rig.clock.advance(10);
  const { log } = rig.coldFunction();
  const parent = await log.open(parentId);
  const after = await log.indexes.require(parent, afterEvent);
  await log.fork({ parent, after, sessionId, eventId: `${sessionId}-forked`, actor });
}

async function archiveAll() {
  rig.clock.advance(10);
  await archiveIdle(rig.coldFunction(), rig.clock.now(), new Budget(rig.clock, rig.deadline()));
}

async function trim() {
  rig.clock.advance(1.1 * hourMs);
  await runLifecycle(rig.coldFunction(), rig.deadline());
}

async function pages(
  query: SearchQuery,
  { caller = localCaller, limit = 50, on = rig.backends, between } = {},
) {
  const found = [];
  do {
    found.push(await searchTeam(rig.coldFunction(on), caller, query, { limit, place: found.at(-1)?.next }));
    await between?.(found.length);
  } while (found.at(-1).next);
  return found;
}

const hits = async (...args: Parameters<typeof pages>) => (await pages(...args)).flatMap((page) => page.hits);
const places = async (...args: Parameters<typeof pages>) =>
  (await hits(...args)).map(({ sessionId, eventId }) => `${sessionId}/${eventId}`);

describe("while the catalog lags or changes", () => {
  it("finds new events of any date, also in an archived session that woke", async () => {
    await add("woke", message("old", "needle"));
    await archiveAll();
    await add("active", message("first"));
    for (const id of ["woke", "active"])
      await add(id, { ...message("new", "needle"), timestamp: "2020-05-01T00:00Z" });
    expect(await places({ q: "needle" })).toEqual(["active/new", "woke/old", "woke/new"]);
    const period = { from: Date.UTC(2020, 0), to: Date.UTC(2021, 0) };
    expect(await places({ q: "needle", period })).toEqual(["active/new", "woke/new"]);
  });

  it("neither skips nor repeats a session that grows or is archived between pages", async () => {
    for (const id of "abcd") await add(id, messages("hit", 2));
    const between = async (page: number) => {
      if (page % 2 === 0) return archiveAll();
      for (const id of "ad") {
        await add(id, message(`more${page}`));
        await rig.coldFunction().projector.project(id);
      }
    };
    const expected = [..."dcba"].flatMap((id) => [`${id}/hit1`, `${id}/hit2`]);
    expect(await places({ q: "hit" }, { limit: 1, between })).toEqual(expected);
  });

  it("misses no session that wakes between the reads of the active and the archived ones", async () => {
    await add("s", message("needle"));
    await archiveAll();
    let waking: Promise<unknown>;
    let activeRead = 0;
    const on = intercept(rig.backends, async ({ store, method, args: [query] }, perform) => {
      if (store !== "catalog" || method !== "query") return perform();
      if (!query.partition.startsWith("z")) return perform().finally(() => activeRead++);
      await expect.poll(() => activeRead).toBeGreaterThanOrEqual(8);
      waking ??= add("s", message("m")).then(() => rig.coldFunction().projector.project("s"));
      await waking;
      return perform();
    });
    expect(await places({ q: "needle" }, { on })).toEqual(["s/needle"]);
  });
});

describe("work", () => {
  it("is one query, one listing and one get for an archived session, and no get outside the period", async () => {
    for (const id of "abc") for (const batch of "xy") await add(id, messages(batch, 3));
    await archiveAll();
    await trim();
    const callsFor = async (query: SearchQuery) => {
      const { backends, calls } = counting(rig.backends);
      await pages(query, { on: backends });
      return calls.filter((name) => name !== "catalog.query").sort();
    };
    const thrice = (...names: string[]) => names.flatMap((name) => [name, name, name]);
    expect(await callsFor({ q: "absent" })).toEqual(thrice("commits.query", "data.get", "data.list"));
    expect(await callsFor({ q: "x", period: { from: null, to: 1e12 } })).toEqual(thrice("commits.query"));
  });

  it("ends a page when its time is up, even inside a session, and says how far it has come", async () => {
    await add("long", messages("hit", 3));
    for (let n = 0; n < 6; n++) await add(`theirs${n}`, message("hit"), ann);
    const slow = intercept(rig.backends, ({ store }, perform) => {
      if (store === "commits") rig.clock.advance(minuteMs);
      return perform();
    });
    const found = await pages({ q: "hit", owner: "local" }, { on: slow });
    expect(found.map((page) => page.hits.length).filter(Boolean)).toEqual([1, 1, 1]);
    expect(found.at(-1).progress).toMatchObject({ sessions: 1, events: 4, unreadable: 0 });
    expect((await pages({ q: "hit" }, { on: slow, caller: ann })).at(-1).progress.sessions).toBe(6);
  });

  it("pairs calls and results across the slices of a large session", async () => {
    await add("s", call("early", "Bash", { command: "make" }));
    for (const n of [1, 2, 3]) await add("s", message(`big${n}`, "x ".repeat(1_500_000)));
    await add("s", [result("early", "error", { result: "needle" })]);
    expect(await places({ outcome: "error" })).toEqual(["s/early"]);
    expect(await places({ q: "needle", command: "make" })).toEqual(["s/early-result"]);
  });

  /** A call, and its result after more events than a search looks through at first. */
  async function addFarApart(id: string, filler: unknown[] = []) {
    await add(id, [{ type: "session.created", data: { config: { cwd: "/repo" } } }]);
    await add(id, call("early", "Bash", { command: "make" }));
    for (let n = 0; n * 1000 <= limits.searchJoinEventsMax; n++) await add(id, messages(`m${n}-`, 1000));
    for (const event of filler) await add(id, event);
    await add(id, [result("early", "error", { result: "needle" }), call("edit", "Edit", { path: "a.ts" })]);
  }

  it("pairs a call with a result, and a path with a working folder, that are far from it", async () => {
    await addFarApart("s");
    expect(await places({ command: "make", outcome: "error" })).toEqual(["s/early"]);
    expect(await places({ command: "make", outcome: "no_result" })).toEqual([]);
    expect(await places({ q: "needle", command: "make" })).toEqual(["s/early-result"]);
    expect(await places({ path: "/repo/*.ts" })).toEqual(["s/edit"]);
    expect(await pages({ path: "/other/*.ts" })).toMatchObject([{ hits: [], unreadable: [] }]);
  });

  it("names a session that is too large for that, unless the answer does not depend on it", async () => {
    const filler = Array.from({ length: 12 }, (_, n) => message(`big${n}`, "x ".repeat(1_500_000)));
    await addFarApart("s", filler);
    const named = async (query: SearchQuery) => (await pages(query)).flatMap((page) => page.unreadable);
    const doubt = [{ sessionId: "s", code: "call_not_joined" }];
    expect(await named({ command: "make", outcome: "error" })).toMatchObject(doubt);
    expect(await named({ q: "needle", command: "make" })).toMatchObject(doubt);
    expect(await named({ command: "make" })).toEqual([]);
    expect((await hits({ command: "make" })).map(({ outcome }) => outcome)).toEqual([undefined]);
  });
});

it("names a damaged session once, and searches the rest of it and the others", async () => {
  await add("sound", message("hit"));
  for (const n of [1, 2, 3, 4, 5]) await add("damaged", message(`hit${n}`));
  for (const first of [3, 5]) await rig.backends.commitEraser.delete("damaged", first);
  const found = await pages({ q: "hit" }, { limit: 1 });
  expect(found.flatMap((page) => page.hits.map((hit) => hit.eventId))).toEqual([
    "hit1",
    "hit3",
    "hit5",
    "hit",
  ]);
  expect(found.flatMap((page) => page.unreadable)).toEqual([
    { sessionId: "damaged", code: "corrupt_log", detail: expect.stringContaining("events 3 to 3") },
  ]);
  expect(found.at(-1).progress).toMatchObject({ sessions: 2, unreadable: 1 });
});

it("shows an inherited event once, in the oldest fork with a copy if its own session cannot be read", async () => {
  await add("root", messages("hit", 3));
  await fork("root", "hit1", "short", ann.actor);
  await fork("root", "hit3", "hidden");
  await fork("hidden", "hit2", "middle", ann.actor);
  await fork("hidden", "hit3", "long", ann.actor);
  await fork("long", "hit3", "again", ann.actor);
  const query = { regex: "^hit\\d", types: ["user.message"] };
  expect(await places(query)).toEqual(["root/hit1", "root/hit2", "root/hit3"]);
  expect(await places(query, { caller: ann })).toEqual(["long/hit3", "middle/hit2", "short/hit1"]);
  expect(await places({ ...query, copies: true })).toHaveLength(15);
});

describe("a session that is to show what its forks inherited", () => {
  const query = { regex: "^hit", types: ["user.message"] };

  it.each([
    ["is still listed", false],
    ["has left the catalog's index", true],
  ])("is named if it is purged before its turn, and %s", async (_, unlisted) => {
    await add("root", message("hit-old"));
    await add("unrelated", message("hit-gone"));
    await fork("root", "hit-old", "child");
    await add("child", messages("hit", 2));
    const between = async (page: number) => {
      for (const id of page === 1 ? ["root", "unrelated"] : []) {
        const { log, committer, catalog } = rig.coldFunction();
        const head = await log.open(id);
        const body = { kind: "tombstone", actor: "local" };
        const tombstone = { ...head, first: head.last + 1, token: committer.newToken(), body };
        await rig.backends.commits.put(tombstone);
        if (unlisted) await catalog.markPurged(tombstone);
      }
    };
    const found = await pages(query, { limit: 1, between });
    expect(found.flatMap((page) => page.unreadable)).toMatchObject([
      { sessionId: "root", code: "session_purged" },
    ]);
    expect(found.at(-1).progress.unreadable).toBe(1);
    expect(await pages(query)).toMatchObject([{ hits: [{ eventId: "hit-old" }, {}, {}], unreadable: [] }]);
  });

  it("leaves that to the fork too when the cursor has no room to wait for it", async () => {
    const ids = Array.from({ length: 22 }, (_, n) => `${n}-`.padEnd(limits.nameCharsMax, "x"));
    for (const id of ids) await add(id, message("hit"));
    for (const [n, id] of ids.entries()) await fork(id, "hit", `fork${n}`);
    const found = await pages(query, { limit: 1 });
    const shown = found.flatMap((page) => page.hits.map(({ sessionId }) => sessionId));
    expect(shown.filter((id) => !id.startsWith("fork"))).toEqual(ids.toReversed());
    expect(shown.length).toBeGreaterThan(ids.length);
    const cursors = new SearchCursors(rig.backends);
    const cursor = await cursors.seal({ place: found[0].next, startedAt: rig.clock.now() }, "");
    expect(found[0].next.awaited).toHaveLength(19);
    expect(cursor.length).toBeLessThanOrEqual(limits.searchCursorCharsMax);
  });
});

it("takes commands, paths and outcomes from the session model, whichever agent wrote them", async () => {
  const patch = "*** Begin Patch\n*** Update File: src/auth/a.ts\n*** End Patch";
  await add("s", [
    call("claude", "Edit", { file_path: "/home/ann/repo/src/auth/b.ts" }, { callId: "1" }),
    call(
      "telemetry",
      "Edit",
      { file_path: "/home/ann/repo/src/auth/b.ts" },
      { callId: "1", channel: "logs" },
    ),
    call("codex", "shell", { command: ["apply_patch", patch] }),
    result("codex", "blocked"),
    call("windows", "read_file", { path: "C:\\repo\\src\\auth\\c.ts" }),
    call("script", "shell", { command: ["bash", "-lc", "npm run format"] }),
    result("script", "success", { files: ["src/auth/d.ts"] }),
    { id: "nested", type: "custom", data: { name: "nested_call", tool: "Edit", files: ["src/auth/e.ts"] } },
    call("elsewhere", "Write", { file_path: "src/author.ts", content: "src/auth/a.ts npm run" }),
    result("lost", "error"),
  ]);
  const ids = async (query: SearchQuery) => (await hits(query)).map(({ eventId }) => eventId);
  expect(await ids({ path: "src/auth/**" })).toEqual([
    "claude",
    "codex",
    "windows",
    "script-result",
    "nested",
  ]);
  expect(await hits({ command: "NPM RUN" })).toMatchObject([
    { eventId: "script", excerpt: "bash -lc npm run format", tool: "shell", outcome: "success" },
  ]);
  expect(await ids({ outcome: "error" })).toEqual(["codex", "lost-result"]);
  expect(await ids({ tool: "Read File", outcome: "no_result" })).toEqual(["windows"]);
});

it("finds text in overflow events, also where it is escaped twice or cut in two", async () => {
  const padding = "x".repeat(1_000_000 - '{"toolCallId":"c","result":"'.length - 3);
  const content = `${padding}cut here${"y".repeat(limits.eventBytesMax)}say "hi"`;
  const line = JSON.stringify({ id: "r", type: "tool.result", data: { toolCallId: "c", result: content } });
  const lines = splitOverflow(line, (json) => ({ json }));
  await add("s", [call("c", "Bash", { command: "cat" }), ...lines.map((text) => JSON.parse(text))]);
  expect(await hits({ q: "cut here" })).toMatchObject([{ eventId: "r:part2", partOf: "r" }]);
  expect(await places({ q: 'say "hi"', tool: "bash", types: ["tool.result"] })).toEqual(["s/r:part6"]);
});

it("cuts an excerpt between characters, and spells out what a terminal would obey", async () => {
  await add(
    "s",
    message("m", `${"ß".repeat(500)}${"😀".repeat(100)}.needle\u001b[2J\u202e\n${"😀".repeat(200)}`),
  );
  const [{ excerpt }] = await hits({ q: "NEEDLE" });
  expect(excerpt).toMatch(/^…😀+\.needle\\u001b\[2J\\u202e 😀+…$/u);
});
