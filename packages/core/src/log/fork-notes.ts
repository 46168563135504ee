import type { Backends } from "../ports/backends.ts";
import { allRows, Documents, versioned } from "../ports/documents.ts";

/** A fork that was begun. It may be made, still under way, or abandoned. */
export interface ForkNote {
  sessionId: string;
  eventId: string;
  actor: string;
  /** The last record that it copies. */
  afterSeq: number;
  startedAt: number;
}

type NoteBackends = Pick<Backends, "clock" | "control" | "random">;

const format = versioned<ForkNote>("A note of a fork", 1);
const partitionOf = (parentId: string): string => `forks/${parentId}`;

/**
 * A fork is noted before it reads its parent's head, and an erasure reads the notes after it has moved that head. So
 * either the fork copies stubs, or the erasure finds the fork. The catalog's index of forks lags too much for that.
 */
export async function noteFork(backends: NoteBackends, parentId: string, note: ForkNote): Promise<void> {
  const key = { partition: partitionOf(parentId), sort: `${note.sessionId}/${note.eventId}` };
  await new Documents({ ...backends, store: backends.control, format }).update(key, (stored) =>
    stored && stored.startedAt >= note.startedAt ? undefined : note,
  );
}

export async function* forkNotes({ control }: NoteBackends, parentId: string): AsyncGenerator<ForkNote> {
  for await (const { body } of allRows(control, { partition: partitionOf(parentId), limit: 100 }))
    yield format.parse(body);
}
