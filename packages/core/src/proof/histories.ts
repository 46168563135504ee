import type { Access, Head } from "../events/event.ts";
import { type EraseLeaf, type Leaf, leafId, parseLeaf, type SessionLeaf, sameHead } from "./leaf.ts";
import type { Verdict } from "./verdict.ts";

/** What a run of leaves says of one session. */
export interface History {
  access: Access;
  from: Head;
  /** The head of its last seal. */
  to: Head;
  lastLeafId: string;
  purged: boolean;
  erasures: EraseLeaf[];
}

/** Follows leaves in the ledger's order, and checks the rules that hold between them. */
export class Histories {
  readonly sessions = new Map<string, History>();
  #time = 0;

  /** `fromTheStart` says that no session has a leaf before those that will be given. */
  constructor(
    private readonly verdict: Verdict,
    private readonly fromTheStart: boolean,
  ) {}

  /** Parses a leaf and checks its time. `name` says which leaf it is, for messages. */
  read(text: string, name: string): Leaf | undefined {
    const leaf = parseLeaf(text);
    if (!leaf) return void this.verdict.fail("bad_leaf", `${name} is unreadable.`);
    if (leaf.time < this.#time) this.verdict.fail("bad_leaf", `${name} is older than the leaf before it.`);
    this.#time = leaf.time;
    return leaf;
  }

  add(text: string, leaf: SessionLeaf): void {
    const { sessionId, previous, from } = leaf;
    const before = this.sessions.get(sessionId);
    const follows = before
      ? !before.purged && previous === before.lastLeafId && sameHead(from, before.to)
      : previous === null || !this.fromTheStart;
    if (!follows) {
      const message = `Session ${sessionId}: the leaf that goes on from event ${from.seq} does not follow the session's leaf before it. A leaf was removed or changed, or the session was sealed twice over.`;
      this.verdict.fail("leaves_unlinked", message, { sessionId });
    }
    const purged = leaf.type === "purge";
    if (purged) this.verdict.purged(leaf);
    const access = { owner: leaf.owner, project: leaf.project };
    const to = purged ? from : leaf.to;
    this.sessions.set(sessionId, {
      access,
      from: before?.from ?? from,
      to,
      lastLeafId: leafId(text),
      purged,
      erasures: before?.erasures ?? [],
    });
    if (leaf.type === "erase") this.addErasure(leaf);
  }

  /** Notes a proven erase leaf of one of the sessions. */
  addErasure(leaf: EraseLeaf): void {
    this.sessions.get(leaf.sessionId)?.erasures.push(leaf);
    this.verdict.erased(leaf);
  }
}
