import type { Backends } from "../ports/backends.ts";
import { Documents, versioned } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";

export interface Hold {
  id: string;
  placedBy: string;
  placedAt: number;
  reason: string | null;
}

/** One item settles the race between a hold and a purge: each is written only while the other is absent. */
export interface Control {
  /** The oldest hold. It has a member of its own because release 0.1.0 looks only here before it purges. */
  hold?: Hold;
  laterHolds?: Hold[];
  /** Set once there are two holds at once, and until there is none. */
  hadSeveral?: boolean;
  /**
   * A tombstone may be put after `seq` at any moment. The mark is void once the head is past `seq`, and
   * only then: until that slot is filled, no one can know that its purge has given up.
   */
  purging?: { seq: number; actor: string };
  /** The orders to erase events that found no hold and may be put at any moment, each with the time when it no longer can. */
  erasing?: Record<string, number>;
}

export const holdsIn = ({ hold, laterHolds = [] }: Control = {}): Hold[] =>
  hold ? [hold, ...laterHolds] : [];

export function withHolds(current: Control | undefined, [hold, ...laterHolds]: Hold[]): Control {
  const erasing = current?.erasing;
  if (!hold) return { erasing };
  return { hold, laterHolds, hadSeveral: current?.hadSeveral || laterHolds.length > 0, erasing };
}

export const ordersUnderWay = (control: Control | undefined, now: number): [token: string, until: number][] =>
  Object.entries(control?.erasing ?? {}).filter(([, until]) => until > now);

export const controlKey = (sessionId: string): RowKey => ({
  partition: `session/${sessionId}`,
  sort: "control",
});

const format = versioned<Control>("A session's holds", 1);

export const controlsIn = (backends: Backends): Documents<Control> =>
  new Documents({ ...backends, store: backends.control, format });
