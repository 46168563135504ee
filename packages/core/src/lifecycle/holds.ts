import { TrajectoryError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { controlKey, controlsIn, type Hold } from "./controls.ts";

export async function holdOn(
  { backends }: Pick<Runtime, "backends">,
  sessionId: string,
): Promise<Hold | undefined> {
  return (await controlsIn(backends).get(controlKey(sessionId)))?.hold;
}

/** Once this returns, the session cannot be purged. A hold that is already there stays as it is. */
export async function placeHold(
  runtime: Pick<Runtime, "backends" | "catalog" | "log" | "trail">,
  sessionId: string,
  actor: string,
  reason: string | null,
): Promise<Hold> {
  const { backends, log, trail, catalog } = runtime;
  const head = await log.open(sessionId);
  const placed: Hold = {
    id: newId("hold", backends.random),
    placedBy: actor,
    placedAt: backends.clock.now(),
    reason,
  };
  const control = await controlsIn(backends).update(controlKey(sessionId), (current) =>
    current?.hold || (current?.purging?.seq ?? 0) >= head.last ? undefined : { hold: placed },
  );
  const hold = control?.hold;
  if (!hold)
    throw new TrajectoryError(
      "conflict",
      "session_purging",
      `Session ${sessionId} is being purged, and can no longer be held.`,
    );
  await trail.record({
    actor: hold.placedBy,
    name: "hold.placed",
    id: `placed:${hold.id}`,
    details: { sessionId, holdId: hold.id, reason: hold.reason },
  });
  await catalog.update(sessionId, () => ({ hold: true }));
  return hold;
}

export async function liftHold(
  runtime: Pick<Runtime, "backends" | "catalog" | "trail">,
  sessionId: string,
  actor: string,
): Promise<void> {
  const { backends, trail, catalog } = runtime;
  const hold = await holdOn(runtime, sessionId);
  if (hold) {
    // The trail comes first, so that no hold ends without being on it.
    await trail.record({
      actor,
      name: "hold.lifted",
      id: `lifted:${hold.id}`,
      details: { sessionId, holdId: hold.id },
    });
    await controlsIn(backends).update(controlKey(sessionId), (current) =>
      current?.hold?.id === hold.id ? {} : undefined,
    );
  }
  const held = (await holdOn(runtime, sessionId)) !== undefined;
  await catalog.update(sessionId, () => ({ hold: held || undefined }));
}
