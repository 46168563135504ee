import { TrajectoryError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { limits } from "../base/limits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import {
  type Control,
  controlKey,
  controlsIn,
  type Hold,
  holdsIn,
  ordersUnderWay,
  withHolds,
} from "./controls.ts";

/** A session's legal holds, oldest first. */
export async function holdsOn({ backends }: Pick<Runtime, "backends">, sessionId: string): Promise<Hold[]> {
  return holdsIn(await controlsIn(backends).get(controlKey(sessionId)));
}

/**
 * Adds a hold. Once this returns, the session cannot be purged, nor any of its events erased, until that hold is
 * lifted. The same actor giving the same reason again gets the hold that is already there, so a request can be retried.
 */
export async function placeHold(
  runtime: Pick<Runtime, "backends" | "catalog" | "log" | "trail">,
  sessionId: string,
  actor: string,
  reason: string | null,
): Promise<{ placed: Hold; holds: Hold[] }> {
  const { backends, log, trail } = runtime;
  const head = await log.open(sessionId);
  const hold = {
    id: newId("hold", backends.random),
    placedBy: actor,
    placedAt: backends.clock.now(),
    reason,
  };
  const isSame = (other: Hold): boolean => other.placedBy === actor && other.reason === reason;
  const control = await controlsIn(backends).update(controlKey(sessionId), (current) => {
    if (holdsIn(current).some(isSame) || (current?.purging?.seq ?? 0) >= head.last) return undefined;
    const holds = [...holdsIn(current), hold];
    if (Buffer.byteLength(JSON.stringify(holds)) > limits.sessionHoldsBytesMax) throw tooManyHolds(sessionId);
    return withHolds(current, holds);
  });
  const placed = holdsIn(control).find(isSame);
  if (!placed) {
    const message = `Session ${sessionId} is being purged, and can no longer be held.`;
    throw new TrajectoryError("conflict", "session_purging", message);
  }
  await trail.record({
    actor,
    name: "hold.placed",
    id: `placed:${placed.id}`,
    details: { sessionId, holdId: placed.id, reason },
  });
  const holds = await updateCatalog(runtime, sessionId);
  if (ordersUnderWay(control, backends.clock.now()).length === 0) return { placed, holds };
  const message = `The hold on session ${sessionId} is placed, but an erasure that began before it may still go through. Place the hold again to confirm it.`;
  throw new TrajectoryError("unavailable", "erasure_under_way", message);
}

/** Lifts one hold, and returns those that remain. `holdId` may be left out where only one hold can be meant. */
export async function liftHold(
  runtime: Pick<Runtime, "backends" | "catalog" | "trail">,
  sessionId: string,
  actor: string,
  holdId?: string,
): Promise<Hold[]> {
  const { backends, trail } = runtime;
  const control = await controlsIn(backends).get(controlKey(sessionId));
  const lifted =
    holdId === undefined
      ? impliedHold(sessionId, control, actor)
      : holdsIn(control).find(({ id }) => id === holdId);
  if (lifted) {
    // The trail is written first, so that no hold ends without being on it.
    await trail.record({
      actor,
      name: "hold.lifted",
      id: `lifted:${lifted.id}`,
      details: { sessionId, holdId: lifted.id },
    });
    await controlsIn(backends).update(controlKey(sessionId), (current) => {
      const others = holdsIn(current).filter(({ id }) => id !== lifted.id);
      return others.length < holdsIn(current).length ? withHolds(current, others) : undefined;
    });
  }
  // This comes before the refusal, because the retry of a lift that died half-way must still correct the catalog.
  const remaining = await updateCatalog(runtime, sessionId);
  if (holdId === undefined || lifted) return remaining;
  const message = `Session ${sessionId} has no hold with that id. It may have been lifted already.`;
  throw new TrajectoryError("not_found", "hold_not_found", message);
}

/**
 * The hold that a request without an id means: the only one that the session has had, or else the caller's own.
 * The last of several is not implied, or the retry of a request that lifted the caller's would lift someone else's.
 */
function impliedHold(sessionId: string, control: Control | undefined, actor: string): Hold | undefined {
  if (!control?.hadSeveral) return control?.hold;
  const holds = holdsIn(control);
  const own = holds.filter(({ placedBy }) => placedBy === actor);
  if (own.length === 1) return own[0];
  throw new TrajectoryError(
    "conflict",
    "hold_not_named",
    `Say which hold of session ${sessionId} to lift, with \`--hold\` or the holdId parameter. \`trajectory session holds\` lists their ids.`,
    { holds },
  );
}

/** Makes lists say whether the session is held, and returns its holds. It looks again in case they changed meanwhile. */
async function updateCatalog(
  runtime: Pick<Runtime, "backends" | "catalog">,
  sessionId: string,
): Promise<Hold[]> {
  for (let written: boolean | undefined; ; ) {
    const holds = await holdsOn(runtime, sessionId);
    const held = holds.length > 0;
    if (held === written) return holds;
    await runtime.catalog.update(sessionId, () => ({ hold: held || undefined }));
    written = held;
  }
}

function tooManyHolds(sessionId: string): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "too_many_holds",
    `Session ${sessionId} has no room for another hold. Give a shorter reason, or lift one first.`,
  );
}
