import { gunzipSync } from "node:zlib";
import { defaultProject, localCaller } from "@trajectory/core/auth";
import { Rollups, scopesOf, sortKeyOf, sortOrders, statsShards, teamStats } from "@trajectory/core/derived";
import { ExportRegistry } from "@trajectory/core/exports";
import { Ledger } from "@trajectory/core/ledger";
import type { World } from "./world.ts";

const ownEvents = ({ truth }: World, id: string) =>
  truth.of(id).events.filter(({ sessionId }) => sessionId === id);
const teamSessions = ({ truth }: World) => [...truth.sessions.keys()].filter((id) => id !== "_trail");
const sameNames = (a: string[], b: string[]) => a.toSorted().join() === b.toSorted().join();

/** Each session's leaves run without gap or overlap from its start to its true head, and every checkpoint is of this one tree. */
export async function checkLedger(world: World) {
  const { truth, checkpoints } = world;
  const ledger = new Ledger(world.backends.ledger);
  const size = (await ledger.checkpoint())?.size ?? 0;
  const sealed = new Map<string, number>();
  const purges = [];
  let time = 0;
  for await (const { index, leaf } of ledger.leaves({ start: 0, end: size })) {
    truth.require(leaf.time >= time, `leaf ${index} goes back in time`);
    time = leaf.time;
    if (leaf.type === "marker") continue;
    const { sessionId, from, to } = leaf;
    const { hashes } = truth.of(sessionId);
    const start = sealed.get(sessionId) ?? ownEvents(world, sessionId)[0].seq - 1;
    truth.require(
      from.seq === start && from.hash === hashes[start] && to.hash === hashes[to.seq],
      `leaf ${index} does not go on from the one before`,
    );
    sealed.set(sessionId, to.seq);
    if (leaf.type === "purge") purges.push(sessionId);
  }
  const ids = teamSessions(world);
  for (const id of ids)
    truth.require((sealed.get(id) ?? 0) === truth.of(id).lines.length, `${id} was never sealed to its head`);
  truth.require(
    sameNames(
      purges,
      ids.filter((id) => truth.of(id).purged),
    ),
    "the ledger's purges are not the real ones",
  );
  for (const key of checkpoints.keysUnder("")) {
    const [, signedSize, root] = checkpoints.bytesOf(key).toString().split("\n");
    if (root)
      truth.require(
        (await ledger.root(Number(signedSize))).toString("base64") === root,
        `the checkpoint ${key} is of another tree`,
      );
  }
}

export async function checkScheduledExport(world: World) {
  const { truth, exports } = world;
  const lines = exports
    .keysUnder("scheduled/")
    .flatMap((key) => gunzipSync(exports.bytesOf(key)).toString().split("\n").slice(0, -1));
  const exported = lines.map((line) => JSON.parse(line)).map(({ session_id, id }) => `${session_id} ${id}`);
  const expected = teamSessions(world).flatMap((id) =>
    truth.of(id).purged ? [] : ownEvents(world, id).map((event) => `${id} ${event.id}`),
  );
  truth.require(sameNames(exported, expected), "the scheduled export does not have each event once");
}

/** An export that succeeded has, once each, all that was acknowledged before it began; and nothing of a purged session stays. */
export async function checkTeamExports(world: World) {
  const { truth, exports } = world;
  for await (const { id, status, createdAt } of new ExportRegistry(world.coldInstance().runtime).all()) {
    const objects = exports.keysUnder(`jobs/${id}/objects/`).map((key) => exports.bytesOf(key).toString());
    for (const gone of teamSessions(world).filter((session) => truth.of(session).purged)) {
      truth.require(
        !objects.some((text) => text.includes(`"sessionId":"${gone}","receivedAt"`)),
        `${id} still holds ${gone}, which was purged`,
      );
    }
    if (status !== "succeeded") continue;
    const [file] = JSON.parse(exports.bytesOf(`jobs/${id}/index.json`).toString()).files;
    const exported = JSON.parse(exports.bytesOf(file.key).toString()).map(
      (event) => `${event.sessionId} ${event.seq}`,
    );
    const due = teamSessions(world).flatMap((session) =>
      truth.of(session).purged
        ? []
        : ownEvents(world, session).filter(({ seq }) => truth.of(session).storedAt[seq] < createdAt),
    );
    truth.require(
      new Set(exported).size === exported.length &&
        due.every(({ sessionId, seq }) => exported.includes(`${sessionId} ${seq}`)),
      `${id} is not whole`,
    );
  }
}

/** Purged sessions count too. With the faults over, the roll-ups alone hold everything. */
export async function checkStats(world: World) {
  const { truth, backends } = world;
  const { totals } = await teamStats(backends, localCaller, { from: null, to: null });
  const events = teamSessions(world).flatMap((id) => ownEvents(world, id));
  const countOf = (type: string) => events.filter((event) => event.type === type).length;
  const counted = [totals.events, totals.user_messages, totals.tool_calls];
  const expected = [events.length, countOf("user.message"), countOf("tool.call")];
  truth.require(`${counted}` === `${expected}`, `the statistics count ${counted} of ${expected}`);
  for (const shard of statsShards)
    truth.require((await new Rollups(backends, shard).waiting().next()).done, "a row was never rolled up");
}

/** Each session that is kept has its entry's sort keys in each of its scopes, and no other is in the scope index. */
export async function checkScopeIndex(world: World) {
  const { truth } = world;
  const { catalog } = world.coldInstance().runtime;
  const kept = teamSessions(world).filter((id) => truth.of(id).lines.length > 0 && !truth.of(id).purged);
  const entries = await Promise.all(kept.map((id) => catalog.get(id)));
  for (const scope of scopesOf({ owner: localCaller.actor, project: defaultProject })) {
    for (const order of sortOrders) {
      const indexed = [];
      for await (const { id, cursor } of catalog.scopes.sorted([scope], order, undefined))
        indexed.push(`${id} ${cursor}`);
      const expected = entries.map(({ id, listing }) => `${id} ${sortKeyOf(id, listing, order)}`);
      truth.require(
        sameNames(indexed, expected),
        `the scope index by ${order} has ${indexed}, not ${expected}`,
      );
    }
  }
  truth.require((await catalog.scopes.allBusy().next()).done, "a session was never marked quiet");
}
