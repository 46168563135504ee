import { hash } from "node:crypto";
import { gunzipSync, inflateSync } from "node:zlib";
import { limits } from "@trajectory/core";
import type { Commit } from "@trajectory/core/ports";
import type { memoryObjects } from "./memory-stores.ts";

const sha256 = (bytes: Buffer | string) => hash("sha256", bytes, "buffer");

/** What a record or a stub adds to the chain. */
export const digestOf = (line: string): string =>
  /^[^{]*\{[^{]*"erased":\{"sha256":"(\w+)"/.exec(line)?.[1] ?? sha256(line).toString("hex");

export const isOrder = ({ verified, data }) => verified && data.name === "erasure";

const links = ["parentSessionId", "afterEvent", "parentHash", "toEvent", "approvalId"];

/** The stub of a record, worked out apart from the product's own code, for the events that the clients send. */
function stubOf(line: string): string {
  const { salt: _, erased, actor, parentId, verified, access, toSeq, data, ...header } = JSON.parse(line);
  if (erased) return line;
  return JSON.stringify({
    ...header,
    erased: { sha256: digestOf(line), bytes: line.length },
    ...{ actor, parentId, verified, access, toSeq },
    data: Object.fromEntries(links.map((name) => [name, data[name]])),
  });
}

/** A session as it really is: every record that was ever committed, whatever was deleted since. */
export class TrueSession {
  readonly lines: string[] = [];
  readonly events = [];
  readonly digests: string[] = [];
  readonly hashes = ["0".repeat(64)];
  /** By seq. */
  readonly storedAt = [0];
  readonly byId = new Map();
  /** By the seq of each erased record, that of the session's own order for it. */
  readonly orders = new Map<number, number>();
  purged = false;
  holdAsked = false;
  /** A hold was acknowledged, and no one has asked to lift it since. */
  held = false;
  lifts = 0;

  /** The record at `seq` as a read at the head `through` must give it. */
  served(seq: number, through = this.lines.length) {
    const line = this.lines[seq - 1];
    return this.orders.get(seq) <= through ? stubOf(line) : line;
  }

  /** The events on the line that ends at `seq`, by the plain rule: each follows the one before, a restore its target. */
  lineTo(seq: number) {
    const line = [];
    for (let event = this.events[seq - 1]; event; ) {
      line.push(event);
      event =
        event.type === "session.restored" ? this.byId.get(event.data.toEvent) : this.events[event.seq - 2];
    }
    return line.reverse();
  }
}

/** Watches the log table from outside every process, and knows what no process can. */
export class Truth {
  readonly sessions = new Map<string, TrueSession>();
  readonly violations: string[] = [];
  readonly inTable = new Set<Commit>();
  /** The digests of the records whose erasure was acknowledged. */
  readonly #erased = new Set<string>();

  constructor(
    private readonly data: ReturnType<typeof memoryObjects>,
    private readonly now: () => number,
  ) {}

  of(sessionId: string) {
    if (!this.sessions.has(sessionId)) this.sessions.set(sessionId, new TrueSession());
    return this.sessions.get(sessionId);
  }

  require(condition: unknown, violation: string) {
    if (!condition) this.violations.push(violation);
  }

  /** From now on every copy of these records must have an order, and no commit may bring one back. */
  erasureAcknowledged(digests: string[]) {
    for (const digest of digests) this.#erased.add(digest);
    for (const [id, { digests: stored, orders, purged }] of this.sessions) {
      for (const [index, digest] of stored.entries())
        if (!purged && digests.includes(digest))
          this.require(orders.has(index + 1), `${id} still serves event ${index + 1}, which was erased`);
    }
  }

  committed(commit: Commit) {
    const { sessionId, first, hash: claimed, body } = commit;
    this.inTable.add(commit);
    const session = this.of(sessionId);
    this.require(!session.purged, `${sessionId} was written to after its purge`);
    this.require(
      first === session.lines.length + 1,
      `${sessionId}: a commit went into slot ${first}, which was not the next`,
    );
    if (body.kind === "tombstone") {
      this.require(!session.held, `${sessionId} was purged under a hold`);
      this.require(
        this.reachOf(sessionId, "archive") === session.lines.length,
        `${sessionId} was purged, and its archive did not reach its head`,
      );
      session.purged = true;
      return;
    }
    const text = body.kind === "inline" ? inflateSync(body.bytes) : gunzipSync(this.data.bytesOf(body.key));
    for (const line of text.toString().split("\n").slice(0, -1)) this.#recorded(sessionId, session, line);
    this.require(
      claimed === session.hashes.at(-1),
      `${sessionId}: the commit at ${first} does not extend the chain`,
    );
    for (const { seq, erased } of session.events.slice(first - 1))
      if (erased) this.require(session.orders.has(seq), `${sessionId}: the stub at ${seq} has no order`);
  }

  deleted(commit: Commit) {
    const { sessionId, first, last, writtenAt, body } = commit;
    this.inTable.delete(commit);
    const { purged, lines } = this.of(sessionId);
    const what = `${sessionId}: the commit at ${first} was deleted`;
    this.require(purged ? body.kind !== "tombstone" : last < lines.length, `${what}, and was the newest`);
    this.require(this.now() - writtenAt >= limits.trimDelayMs, `${what} too soon`);
    this.require(purged || this.reachOf(sessionId, "any") >= last, `${what} with no copy`);
  }

  /** How far the stored segments of a session reach from its first record, with no gap. */
  reachOf(sessionId: string, where: "archive" | "any") {
    const ranges = this.data.keysWith(`/${sessionId}/`).flatMap((key) => {
      const [, id, rotated, first, last] =
        /([^/]+)\/(segments\/)?(\d{12})-(\d{12})(?:\.stubs-\d{12})?\.jsonl\.gz$/.exec(key) ?? [];
      return id === sessionId && (where === "any" || !rotated) ? [[Number(first), Number(last)]] : [];
    });
    return ranges
      .sort(([a], [b]) => a - b)
      .reduce((reach, [first, last]) => (first <= reach + 1 ? Math.max(reach, last) : reach), 0);
  }

  #recorded(sessionId: string, session: TrueSession, line: string) {
    const event = JSON.parse(line);
    this.require(!session.byId.has(event.id), `${sessionId}: the id ${event.id} was stored twice`);
    if (event.type === "tool.approval.resolved" && event.verified) {
      const before = session.lineTo(session.events.length);
      const rival = before.some(
        ({ verified, data }) => verified && data.approvalId === event.data.approvalId,
      );
      this.require(
        !rival && before.some(({ id }) => id === event.data.approvalId),
        `${sessionId}: ${event.data.approvalId} was not open to a decision`,
      );
    }
    const digest = digestOf(line);
    this.require(
      event.erased || !this.#erased.has(digest),
      `${sessionId} took in ${event.id}, which was erased`,
    );
    if (isOrder(event) && event.sessionId === sessionId) {
      this.require(!session.held, `${sessionId}: events were erased under a hold`);
      for (const { seq } of event.data.records) session.orders.set(seq, event.seq);
    }
    session.digests.push(digest);
    session.lines.push(line);
    session.storedAt.push(this.now());
    session.events.push(event);
    session.byId.set(event.id, event);
    session.hashes.push(sha256(Buffer.from(session.hashes.at(-1) + digest, "hex")).toString("hex"));
  }
}
