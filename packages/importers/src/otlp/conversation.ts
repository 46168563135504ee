import { Calls, type Mention } from "./calls.ts";
import { type StoredEvent, StoredEvents } from "./stored-events.ts";

/** A span's system prompt, as a digest. */
export interface Instruction {
  kind: "instructed";
  id: string;
  subagent?: string;
  digest: string;
}

/** Follows the last of the stored events. Until it comes, some of them may be missing. */
export const storedEnd = { kind: "stored_end" } as const;

export type ConversationEntry = StoredEvent | typeof storedEnd | Mention | Instruction;

/**
 * What is known across the traces of one session. It is a fold over its entries, which hold no content, so any
 * process that reads the same entries reaches the same conclusions.
 */
export class Conversation {
  readonly stored = new StoredEvents();
  readonly calls = new Calls();
  /** The digest of each agent's latest system prompt. */
  readonly #prompts = new Map<string | undefined, string>();
  readonly #changesPrompt = new Map<string, boolean>();

  #knowsStored = false;

  /** Whether the events that the session already held have been taken in. */
  get knowsStored(): boolean {
    return this.#knowsStored;
  }

  restore(entries: readonly ConversationEntry[]): void {
    for (const entry of entries) {
      if (entry.kind === "stored") this.stored.add(entry);
      else if (entry.kind === "stored_end") {
        for (const call of this.stored.calls()) this.calls.addStored(call);
        this.#knowsStored = true;
      } else this.admit([entry]);
    }
  }

  /** Takes in the entries that are new, and returns those. */
  admit(entries: readonly (Mention | Instruction)[]): (Mention | Instruction)[] {
    return entries.filter((entry) => {
      if (this.calls.verdictOn(entry.id) || this.#changesPrompt.has(entry.id)) return false;
      if (entry.kind === "instructed") {
        this.#changesPrompt.set(entry.id, this.#prompts.get(entry.subagent) !== entry.digest);
        this.#prompts.set(entry.subagent, entry.digest);
      } else this.calls.add(entry);
      return true;
    });
  }

  changesPrompt(instructionId: string): boolean {
    return this.#changesPrompt.get(instructionId) ?? false;
  }
}
