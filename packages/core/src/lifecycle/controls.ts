import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";

export interface Hold {
  /** Tells this hold from an earlier one in the trail. */
  id: string;
  placedBy: string;
  placedAt: number;
  reason: string | null;
}

/** One item settles the race between a hold and a purge: each is written only while the other is absent. */
export interface Control {
  hold?: Hold;
  /**
   * A tombstone may be put after `seq` at any moment. The mark is void once the head is past `seq`, and
   * only then: until that slot is filled, no one can know that its purge has given up.
   */
  purging?: { seq: number; actor: string };
}

export const controlKey = (sessionId: string): RowKey => ({
  partition: `session/${sessionId}`,
  sort: "control",
});

export const controlsIn = (backends: Backends): Documents<Control> =>
  new Documents({ ...backends, store: backends.control });
