import type { NewEvent } from "@trajectory/core/events";

/**
 * An event whose id, type and data follow from the file up to its own record, and from nothing later.
 * That is what makes a second import, of the same file or of a longer one, add only what is new.
 */
export type ImportedEvent = Omit<NewEvent, "id" | "sessionId"> & { id: string };

/** An event and the session that it belongs to. */
export interface SessionEvent {
  sessionId: string;
  event: ImportedEvent;
}

/** Part of a file that could not be recorded as it stands. */
export interface Damage {
  /** From 1, in the text after decompression. */
  line: number;
  message: string;
}
