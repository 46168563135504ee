import fc from "fast-check";
import { expect, test } from "vitest";
import { planRestore } from "../src/session/restore-plan.ts";

test("the plan agrees with walking both lines back, event by event", () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat(), { freq: 2 }), { maxLength: 25 }), fc.nat(), (drawn, pick) => {
      const restores = drawn.flatMap((to, i) => (to === null ? [] : [[i + 2, (to % (i + 1)) + 1] as const]));
      const head = drawn.length + 1;
      const target = (pick % head) + 1;
      const walk = (seq: number) => (seq === 0 ? [] : [seq, ...walk(new Map(restores).get(seq) ?? seq - 1)]);
      const [active, restored] = [walk(head), walk(target)];
      expect(planRestore(restores, head, target)).toEqual({
        common: active.find((seq) => restored.includes(seq)),
        setAside: active.filter((seq) => !restored.includes(seq)).length,
        broughtBack: restored.filter((seq) => !active.includes(seq)).length,
      });
    }),
    { seed: 7, numRuns: 300 },
  );
});
