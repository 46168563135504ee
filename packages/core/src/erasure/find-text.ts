import { isKind } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { isStub, orderOf, stubOf } from "../events/erasure.ts";
import { trailId } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import { findInRecord, findInValues, textFinder } from "../events/search.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { TextFilter } from "../search/text.ts";

export interface TextHit {
  sessionId: string;
  eventId: string;
  seq: number;
  /** False for a stub, an order or an event of the trail. */
  erasable: boolean;
  /** The text is in something that no erasure removes, such as the event's id. */
  stays: boolean;
}

export interface TextHits {
  events: TextHit[];
  /** Sessions that could not be read to their end, and so may hold the text. */
  unreadable: string[];
  next?: string;
}

/** The catalog's cursor before a session, that session, and the seq at which to go on in it. */
export const textCursorPattern = /^\d{1,2}\/[\w.-]{0,128}( [\w.-]{1,128} \d{1,9})?$/;

const hitsMax = 1000;

/**
 * One page of the events that hold a text, with team search's matching. Unlike that search, it walks the catalog's
 * table, which misses no session however new, and looks at all that an erasure removes: forks' copies, `origin` and
 * the names in `data` too. Nothing here stores or logs the text, so the caller sends it again with each cursor.
 */
export async function findText(
  { backends, catalog, log }: Pick<Runtime, "backends" | "catalog" | "log">,
  text: string,
  cursor = "0/",
): Promise<TextHits> {
  const deadline = backends.clock.now() + limits.scanMsMax;
  const filter = new TextFilter(log, { q: text });
  const find = textFinder(text);
  const page: TextHits = { events: [], unreadable: [] };
  const isOver = (): boolean => page.events.length >= hitsMax || backends.clock.now() > deadline;

  const look = async (head: Commit, record: LogRecord): Promise<void> => {
    const { id, origin, data } = record.event;
    const named = isStub(record) ? [] : Object.keys(data);
    if (!findInValues([origin, ...named], find) && !(await filter.match(head, record))) return;
    const erasable = head.sessionId !== trailId && !isStub(record) && !orderOf(record);
    const stays = !erasable || findInRecord(stubOf(record), find) !== undefined;
    page.events.push({ sessionId: head.sessionId, eventId: id, seq: record.seq, erasable, stays });
  };

  /** Returns the seq at which to go on, if the page ends inside the session. */
  const scan = async (sessionId: string, first: number): Promise<number | undefined> => {
    const head = await log.reader.headWithStart(sessionId);
    if (!head) return undefined;
    for await (const records of log.records(head, { first, last: head.last })) {
      for (const record of records) await look(head, record);
      const last = records.at(-1)?.seq ?? head.last;
      if (last < head.last && isOver()) return last + 1;
    }
    return undefined;
  };

  let [before = "0/", resumedId, resumedSeq] = cursor.split(" ");
  for await (const { entry, cursor: after } of catalog.walk(before)) {
    try {
      const seq = await scan(entry.id, entry.id === resumedId ? Number(resumedSeq) : 1);
      if (seq) return { ...page, next: `${before} ${entry.id} ${seq}` };
    } catch (error) {
      if (isKind(error, "corrupt", "unsupported")) page.unreadable.push(entry.id);
      else if (!isKind(error, "gone")) throw error;
    }
    before = after;
    if (isOver()) return { ...page, next: before };
  }
  return page;
}
