import { limits } from "../base/limits.ts";
import type { SeqRange } from "../events/timeline.ts";
import { openCheckpoint } from "./checkpoint.ts";
import type { EraseLeaf, PurgeLeaf } from "./leaf.ts";
import type { VerifierKey } from "./note.ts";
import type { TreeHead } from "./paths.ts";

export interface Problem extends Partial<SeqRange> {
  /** Stable, for programs. */
  code: string;
  message: string;
  sessionId?: string;
}

export interface Purge {
  sessionId: string;
  purgedAt: number;
  actor: string;
  /** The session's length, and how much of it had been sealed. */
  seq: number;
  sealedSeq: number;
}

export interface Erasure {
  sessionId: string;
  /** When its leaf was added. */
  erasedAt: number;
  actor: string;
  reason: string;
  seqs: number[];
}

export const isoTime = (ms: number): string => new Date(ms).toISOString();

export const eventsText = ({ first, last }: SeqRange): string =>
  first === last ? `event ${first}` : `events ${first} to ${last}`;

/** What a verification found. Its JSON is what `verify --json` prints. */
export class Verdict {
  ok = true;
  /** The ledger that the key's signature vouches for. */
  checkpoint: { origin: string; size: number; root: string } | null = null;
  sessions = 0;
  verifiedEvents = 0;
  /** Sealed events of which only a stub is left. Their place in the chain is verified, and their content is gone. */
  erasedEvents = 0;
  /** Newer than their session's last seal. Nothing is proven of them. */
  unsealedEvents = 0;
  /** Sealed events that a pulled session lacks, since it was pulled before them. Only an online check knows. */
  behindEvents = 0;
  problemCount = 0;
  readonly problems: Problem[] = [];
  purgeCount = 0;
  readonly purges: Purge[] = [];
  erasureCount = 0;
  readonly erasures: Erasure[] = [];
  /** What was proven, in words. Empty unless `ok`. */
  proven: string[] = [];
  /** What a reader might take for proven, and is not. */
  readonly notProven: string[] = [];

  constructor(public subject: "session" | "deployment" | "bundle" | "export") {}

  fail(code: string, message: string, where: Omit<Problem, "code" | "message"> = {}): void {
    this.ok = false;
    this.proven = [];
    if (this.problemCount++ < limits.verdictItemsMax) this.problems.push({ code, message, ...where });
  }

  failEvents(code: string, sessionId: string, range: SeqRange, what: string): void {
    this.fail(code, `Session ${sessionId}, ${eventsText(range)}: ${what}.`, { sessionId, ...range });
  }

  prove(statement: string): void {
    if (this.ok) this.proven.push(statement);
  }

  purged({ sessionId, time, actor, from, to }: PurgeLeaf): void {
    if (this.purgeCount++ < limits.verdictItemsMax)
      this.purges.push({ sessionId, purgedAt: time, actor, seq: to.seq, sealedSeq: from.seq });
  }

  erased({ sessionId, time, actor, reason, records }: EraseLeaf): void {
    if (this.erasureCount++ < limits.verdictItemsMax)
      this.erasures.push({ sessionId, erasedAt: time, actor, reason, seqs: records.map(({ seq }) => seq) });
  }

  /** Opens a checkpoint, and returns the tree that `key` signed. Every other check rests on that tree. */
  trust(checkpoint: string, key: VerifierKey): TreeHead | undefined {
    const opened = openCheckpoint(checkpoint, key);
    if ("problem" in opened) return void this.fail("bad_signature", `The checkpoint ${opened.problem}.`);
    this.checkpoint = { origin: key.name, size: opened.size, root: opened.root.toString("base64") };
    return opened;
  }
}
