import { parseJson } from "@trajectory/core";
import { changeQuery } from "../address.ts";
import { type Answer, useAnswer } from "../api/answer.ts";
import { askText, eventPath } from "../api/http.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { recordOf } from "../content/record.ts";
import type { Step } from "./steps.ts";

export interface Inspected {
  event: ReadEvent;
  /** The record, exactly as it is stored. */
  text: string;
  file: Blob;
}

/** The selected event. Its value stays undefined while there is none. */
export function useInspected(
  sessionId: string,
  eventId: string | undefined,
  restores: number,
): Answer<Inspected> {
  const load = async (signal: AbortSignal): Promise<Inspected | undefined> => {
    if (!eventId) return undefined;
    const json = await askText(eventPath(sessionId, eventId), { signal });
    const text = recordOf(json);
    return { event: parseJson(json) as unknown as ReadEvent, text, file: new Blob([text]) };
  };
  return useAnswer(load, [sessionId, eventId, restores]) as Answer<Inspected>;
}

export function stepWith(steps: readonly Step[], eventId: string | undefined): Step | undefined {
  return steps.find(({ events }) => events.some(({ id }) => id === eventId));
}

export function select({ lead }: Step): void {
  changeQuery({ event: lead.id });
}

export function rowOf({ lead }: Step): HTMLElement | null {
  return document.querySelector(`[data-seq="${lead.seq}"] > .head`);
}

/** Selects the next or the previous row, or the first on the screen when none is selected. */
export function moveSelection(
  steps: readonly Step[],
  from: Step | undefined,
  by: 1 | -1,
  firstShown = 0,
): void {
  const step = from ? steps[steps.indexOf(from) + by] : steps.find(({ lead }) => lead.seq >= firstShown);
  if (!step) return;
  select(step);
  rowOf(step)?.focus({ preventScroll: true });
  rowOf(step)?.scrollIntoView({ block: "nearest" });
}
