import { sharedStart, stepsOf } from "@trajectory/core/diff";
import { useEffect } from "preact/hooks";
import { type Answer, useAnswer } from "../api/answer.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { eventsOf } from "./reading.ts";

/** A result is compared together with its call, so reading starts this many events before the copy ends. */
const lookBackEvents = 100;

export interface Compared {
  id: string;
  head: number;
  restores: number;
}

async function* activeEvents(
  { id, head }: Compared,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<{ event: ReadEvent }[]> {
  for await (const event of eventsOf(id, { after, before: head + 1, view: "active" }, signal))
    yield [{ event }];
}

/**
 * The last seq of a parent and of its fork before they part, by the rule of `session diff`. They have the same
 * events up to `common`, and may go on to take the same steps.
 */
export function useParting(parent: Compared, fork: Compared, common: number): Answer<[number, number]> {
  const heads = `${parent.head} ${fork.head}`;
  const answer = useAnswer(
    async (signal) => {
      const read = (side: Compared) =>
        stepsOf(activeEvents(side, Math.max(0, common - lookBackEvents), signal));
      const [inParent, inFork] = (await sharedStart(read(parent), read(fork))).throughSeqs;
      return { heads, seqs: [Math.max(common, inParent), Math.max(common, inFork)] as [number, number] };
    },
    [parent.id, parent.restores, fork.id, fork.restores, common],
  );
  const { value, busy, problem, reload } = answer;
  useEffect(() => {
    if (value && value.heads !== heads && !busy && !problem) reload();
  }, [heads, busy]);
  return { ...answer, value: value?.seqs };
}
