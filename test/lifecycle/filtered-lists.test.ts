import { hourMs } from "@trajectory/core";
import { type Caller, localCaller, mayRead } from "@trajectory/core/auth";
import {
  busySessionsMax,
  listSessions,
  type SessionQuery,
  scopesOf,
  sortOrders,
} from "@trajectory/core/derived";
import { runLifecycle } from "@trajectory/core/lifecycle";
import pMap from "p-map";
import { afterEach, beforeEach, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { counting, intercept } from "../support/faults.ts";
import { countingRows } from "./counting-rows.ts";
import { append, openRig, type Rig } from "./rig.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
});
afterEach(() => rig.close());

const agent: Caller = { actor: "key:ann", role: "agent", projects: ["web"] };
const member: Caller = { actor: "key:ann", role: "member", projects: ["ops", "docs"] };
const lifecycle = (on = rig.backends) => runLifecycle(rig.coldFunction(on), rig.deadline());

async function grow(id: string, events: unknown, on = rig.backends) {
  const runtime = rig.coldFunction(on);
  await append(runtime, id, events);
  await runtime.projector.project(id);
}

async function create(id: string, owner: string, project: string, size = 1) {
  const runtime = rig.coldFunction();
  await append(runtime, id, messages("e", size), { actor: owner, role: "agent", projects: [project] });
  await runtime.projector.project(id);
}

/** Entries of other people's sessions, which come first in every order. Nothing reads their logs. */
async function crowd(from: number, to: number) {
  const { catalog } = rig.coldFunction();
  const { listing } = await catalog.get("s0");
  const later = rig.clock.now() + hourMs;
  const other = {
    ...listing,
    access: { owner: "key:other", project: "other" },
    sizeBytes: 1e9,
    updatedAt: later,
    summary: { ...listing.summary, createdAt: later },
  };
  for (let n = from; n < to; n++) await catalog.update(`other${n}`, () => ({ listing: other }));
}

async function pages(caller: Caller, query: Partial<SessionQuery>, on = rig.backends) {
  const found: string[][] = [];
  let cursor: string | undefined;
  do {
    const page = await listSessions(rig.coldFunction(on), caller, {
      sort: "updated",
      limit: 5,
      ...query,
      cursor,
    });
    found.push(page.items.map(({ id }) => id));
    cursor = page.next;
  } while (cursor);
  return found;
}

async function rowsRead(caller: Caller, query: Partial<SessionQuery>) {
  const { backends, rows } = countingRows(rig.backends);
  await listSessions(rig.coldFunction(backends), caller, { sort: "updated", limit: 5, ...query });
  return rows.read;
}

it("shows a new session in a large team's filtered lists while the stream still gathers its appends", async () => {
  await create("s0", "key:ann", "web");
  await lifecycle();
  await append(rig.coldFunction(), "new", message("m"), agent);
  await append(rig.coldFunction(), "bobs", message("m"), { ...agent, actor: "key:bob" });
  await crowd(0, 120);
  for (const sort of sortOrders) {
    const found = await pages(agent, { sort }, { ...rig.backends, catalogLagSeconds: 300 });
    expect(found.flat().sort()).toEqual(["new", "s0"]);
  }
});

it("gives full pages in the team's order, of quiet, busy, woken and forked sessions alike", async () => {
  const fill = async (from: number, to: number) => {
    for (let n = from; n < to; n++)
      await create(`s${n}`, n % 2 ? "key:bob" : "key:ann", ["web", "ops", "docs"][n % 3], 1 + ((n * 7) % 11));
  };
  await fill(0, 24);
  rig.clock.advance(hourMs);
  await lifecycle();
  await fill(24, 30);
  for (const id of ["s2", "s3"]) await grow(id, messages("woken", 4));
  const { log, projector } = rig.coldFunction();
  const parent = await log.open("s0");
  const [after] = (await log.records(parent, { first: 1, last: 1 }).next()).value;
  await log.fork({ parent, after, sessionId: "fork", eventId: "forked", actor: "key:bob" });
  await projector.project("fork");
  await crowd(0, 120);

  for (const sort of sortOrders) {
    const team = [];
    for await (const { entry } of rig.coldFunction().catalog.sorted(sort, { descending: true }))
      team.push(entry);
    for (const [caller, query] of [
      [agent, {}],
      [member, {}],
      [member, { project: "web" }],
      [localCaller, { project: "web" }],
      [localCaller, { owner: "key:ann" }],
    ]) {
      const expected = team
        .filter(({ id, listing: { access } }) => mayRead(caller, { sessionId: id, access }))
        .filter(({ listing: { access } }) => Object.entries(query).every(([name, is]) => access[name] === is))
        .map(({ id }) => id);
      const found = await pages(caller, { ...query, sort });
      expect(found.flat()).toEqual(expected);
      expect(found.slice(0, -1).every((page) => page.length === 5)).toBe(true);
    }
  }
  expect((await pages(agent, {})).flat()).toContain("fork");
});

it("reads no more rows for a larger team, nor for a longer history of its own", async () => {
  for (let n = 0; n < 120; n++) await create(`s${n}`, "key:ann", "ops");
  rig.clock.advance(hourMs);
  await lifecycle();
  const askers = [
    [agent, {}],
    [member, { sort: "size" }],
    [localCaller, { project: "ops", sort: "created" }],
  ];
  const costs = async () => {
    const each = [];
    for (const [caller, query] of askers) each.push(await rowsRead(caller, query));
    return each;
  };
  await crowd(0, 250);
  const before = await costs();
  await crowd(250, 500);
  expect(await costs()).toEqual(before);
  // A page of each of the team's partitions, a page of the scope index for each scope, and one batch of entries.
  expect(before).toEqual([317, 417, 317]);
});

it("writes nothing to the scope index while a session is busy", async () => {
  await create("s0", "key:ann", "web");
  const { backends, rows } = countingRows(rig.backends);
  await grow("s0", message("more"), backends);
  expect(rows.written).toBe(2);
});

it("keeps a session in its place when it wakes at any storage call of marking it quiet", async () => {
  await create("s0", "key:ann", "web");
  await lifecycle();
  const { catalog } = rig.coldFunction();
  for (let call = 1, woke = true; woke; call++) {
    await grow("s0", message(`before${call}`));
    rig.clock.advance(hourMs);
    let calls = 0;
    woke = false;
    await lifecycle(
      intercept(rig.backends, async ({ store, method }, perform) => {
        if (store === "catalog" && method !== "query" && ++calls === call) {
          woke = true;
          await grow("s0", message(`during${call}`));
        }
        return perform();
      }),
    );
    const open = await catalog.scopes.busyIn(scopesOf({ owner: "key:ann", project: "web" }).slice(1), "size");
    expect([...open]).toEqual(woke ? ["s0"] : []);
  }
});

it("lists a fork once that is too long to be projected in one go", async () => {
  const { log, projector } = rig.coldFunction();
  await create("s0", "key:ann", "web");
  await lifecycle();
  for (let batch = 0; batch < 100; batch++)
    await append(rig.coldFunction(), "s0", Array(1000).fill({ type: "custom" }));
  const parent = await log.open("s0");
  const [after] = (await log.records(parent, { first: parent.last, last: parent.last }).next()).value;
  await log.fork({ parent, after, sessionId: "fork", eventId: "forked", actor: "key:ann" });
  await projector.project("fork");
  await crowd(0, 120);
  expect(await pages(agent, { sort: "created" })).toEqual([["fork", "s0"]]);
});

it("keeps to the team's index rather than look up more busy sessions than fit in a request", async () => {
  await create("s0", "key:ann", "web");
  await lifecycle();
  await crowd(0, 120);
  const { catalog } = rig.coldFunction();
  const { listing } = await catalog.get("s0");
  const busy = Array.from({ length: busySessionsMax }, (_, n) => `busy${n}`);
  await pMap(busy, (id) => catalog.scopes.markBusy(id, listing), { concurrency: 8 });

  const { backends, calls } = counting(rig.backends);
  expect(await pages(agent, {}, backends)).toEqual([["s0"]]);
  expect(calls.filter((call) => call === "catalog.get").length).toBeLessThan(10);
});
