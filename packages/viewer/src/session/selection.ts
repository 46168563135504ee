import { parseJson } from "@trajectory/core";
import { changeQuery } from "../address.ts";
import { type Answer, useAnswer } from "../api/answer.ts";
import { askText, eventPath } from "../api/http.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { recordOf } from "../content/record.ts";
import type { Feed } from "./feed.ts";
import { eventIn, type Step } from "./steps.ts";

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
  return steps.find((step) => eventIn(step, eventId));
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

/** Selects the match after or before an event, or the first with none. It stops at either end. */
export async function moveToMatch(
  feed: Feed,
  fromId: string | undefined,
  fromSeq: number | undefined,
  by: 1 | -1,
): Promise<void> {
  const from = feed.value.events.find(({ id }) => id === fromId)?.seq ?? fromSeq;
  const next = (): ReadEvent | undefined => {
    const { events } = feed.value;
    if (from === undefined) return events[0];
    return by > 0 ? events.find(({ seq }) => seq > from) : events.findLast(({ seq }) => seq < from);
  };
  // The reader may have scrolled so far that the window no longer holds the selected match.
  if (from !== undefined && (from < feed.value.low || from > feed.value.high)) await feed.open(from);
  if (!next()) await feed.extend(by > 0 ? "later" : "earlier");
  const match = next();
  if (match) changeQuery({ event: match.id });
}
