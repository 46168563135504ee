import { ExportRegistry } from "@trajectory/core/exports";
import { liftHold, placeHold } from "@trajectory/core/lifecycle";
import type { World } from "./world.ts";

export const runScheduled = (world: World, job: "seal" | "lifecycle" | "export") =>
  world.invoke(world.instanceOf(job === "export" ? "worker" : job), ({ worker }, deadline) =>
    worker.runScheduled(job, deadline),
  );

/** Snapshots and id chunks derive from the log, so losing one may cost time and nothing else. */
export async function loseDerived({ dice, data }: World) {
  const key = dice.pick(data.keysUnder("").filter((key) => /\/(snapshots|ids)\//.test(key)));
  if (key && dice.chance(0.2)) await data.delete(key);
}

/** Does one of the things that schedules, admins and auditors do, sometimes twice at once. */
export async function operate(world: World, sessionIds: string[]) {
  const { dice, truth, time } = world;
  const sessionId = dice.pick(sessionIds);
  const session = truth.of(sessionId);
  const api = world.callApi.bind(world);
  const archive = () => api(({ jobs }) => jobs.start("lifecycle.archive", { cutoff: time.now() }, "local"));

  async function hold() {
    const { lifts } = session;
    session.holdAsked = true;
    const outcome = await api((runtime) => placeHold(runtime, sessionId, "local", null));
    if (!("value" in outcome) || lifts > 0 || session.lifts > 0) return;
    truth.require(!session.purged, `${sessionId} was held after its purge`);
    session.held = true;
  }
  function lift() {
    session.held = false;
    session.lifts++;
    return api((runtime) => liftHold(runtime, sessionId, "local"));
  }
  async function clean() {
    await archive();
    await time.sleep(dice.below(3000));
    await api(({ jobs }) =>
      jobs.start("lifecycle.clean", { sessions: [{ id: sessionId, seq: session.lines.length }] }, "local"),
    );
    await time.sleep(dice.below(600));
    if (dice.chance(0.4)) await hold();
  }

  /** The session's derived data turns out to have been made by another release. */
  async function changeRules() {
    await api(({ catalog }) =>
      catalog.update(sessionId, ({ rules }) => (rules ? { rules: "other" } : undefined)),
    );
    await world.invoke(world.instanceOf("project"), ({ runtime }) => runtime.projector.project(sessionId));
  }

  const lifecycle = () => runScheduled(world, "lifecycle");
  const action = dice.pick([
    lifecycle,
    lifecycle,
    lifecycle,
    archive,
    archive,
    () => runScheduled(world, "seal"),
    () => runScheduled(world, "export"),
    () =>
      api((runtime) =>
        new ExportRegistry(runtime).start("json", { from: null, to: null, by: "event" }, "local"),
      ),
    changeRules,
    changeRules,
    hold,
    lift,
    clean,
  ]);
  await Promise.all([action(), dice.chance(0.2) && action()]);
}
