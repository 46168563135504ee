import { hourMs } from "@trajectory/core";
import { stateAt } from "@trajectory/core/derived";
import { Client } from "./client.ts";
import { runScheduled } from "./operator.ts";
import {
  checkLedger,
  checkScheduledExport,
  checkScopeIndex,
  checkStats,
  checkTeamExports,
} from "./team-checks.ts";
import type { TrueSession } from "./truth.ts";
import type { World } from "./world.ts";

/** With the faults over, the scheduled jobs alone must put everything right. */
export async function settle(world: World) {
  world.faultRate = 0;
  await world.drain();
  for (const job of ["lifecycle", "lifecycle", "lifecycle", "seal", "export"] as const) {
    if (job === "lifecycle") await world.time.sleep(1.5 * hourMs);
    world.truth.require("value" in (await runScheduled(world, job)), `the ${job} job fails with no faults`);
    await world.drain();
  }
}

export async function checkEnd(world: World) {
  for (const check of [checkScopeIndex, checkLedger, checkScheduledExport, checkTeamExports, checkStats])
    await check(world);
  for (const [id, session] of world.truth.sessions) {
    if (session.lines.length === 0) continue;
    await (session.purged ? checkPurged(world, id) : checkKept(world, id, session));
  }
}

async function checkKept(world: World, id: string, session: TrueSession) {
  const { truth, dice } = world;
  const { log, catalog, projector, snapshots } = world.coldInstance().runtime;
  const lines = [];
  for await (const records of log.records(await log.open(id))) lines.push(...records.map(({ text }) => text));
  const served = session.events.map(({ seq }) => session.served(seq));
  truth.require(lines.join("\n") === served.join("\n"), `${id} does not read back whole`);
  const entry = await catalog.get(id);
  truth.require(entry?.listing?.head.hash === session.hashes.at(-1), `${id}: the catalog never caught up`);
  truth.require(
    (entry?.archivedSeq ?? 0) <= truth.reachOf(id, "archive"),
    `${id} is listed as archived further than its archive reaches`,
  );

  const { pendingApprovals } = await stateAt({ log, snapshots }, await log.open(id));
  const waiting = pendingApprovals.filter(({ seq }) => session.events[seq - 1].sessionId === id);
  const messages = session.events.filter(
    ({ sessionId, type }) => sessionId === id && type === "user.message",
  );
  truth.require(
    entry?.listing?.counters.user_messages === messages.length &&
      entry.listing.pendingApprovals === waiting.length &&
      !entry.approvalsSeq &&
      !projector.needsRebuild(entry),
    `${id}: its listing never settled`,
  );

  const client = new Client(world, "last", [id]);
  await client.state(id, session.lines.length);
  const length = session.lines.length;
  await client.append(
    id,
    [dice.pick(session.events), dice.pick(session.events)].map(({ id, type, data }) => ({ id, type, data })),
  );
  truth.require(session.lines.length === length, `${id} forgot an id`);
}

async function checkPurged({ truth, data, exports, backends }: World, id: string) {
  const left = [...data.keysUnder(""), ...exports.keysUnder("")].filter((key) => key.includes(`/${id}/`));
  const { commits } = await backends.commits.query({ sessionId: id });
  truth.require(left.length === 0, `${id} was purged, and left ${left}`);
  truth.require(
    commits.length === 1 && commits[0].body.kind === "tombstone",
    `${id} was purged, and left commits`,
  );
  const recorded = truth
    .of("_trail")
    .events.filter(({ data }) => data.name === "session.purged" && data.sessionId === id);
  truth.require(recorded.length === 1, `${id}: its purge is on the trail ${recorded.length} times`);
}
