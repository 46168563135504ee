import { isDeepStrictEqual } from "node:util";
import { dayMs, minuteMs } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import { entryKey, stateAt } from "@trajectory/core/derived";
import { parseBatch } from "@trajectory/core/events";
import type { PageQuery } from "@trajectory/core/log";
import { decideApproval, decisionId } from "@trajectory/core/log";
import type { Runtime } from "@trajectory/core/runtime";
import type { TrueSession } from "./truth.ts";
import type { World } from "./world.ts";

const sentTypes = [
  "user.message",
  "user.message",
  "tool.call",
  "tool.approval.requested",
  "session.config_changed",
];

/** The state at an event, worked out the plain way. */
function expectedState(session: TrueSession, seq: number) {
  const line = session.lineTo(seq);
  const of = (type: string) => line.filter((event) => event.type === type);
  const decided = new Set(of("tool.approval.resolved").map(({ data }) => data.approvalId));
  const pending = of("tool.approval.requested").filter(({ id }) => !decided.has(id));
  return {
    pending: pending.map(({ id }) => id),
    calls: of("tool.call").map(({ id }) => id),
    messages: of("user.message").length,
  };
}

/** Does what agents and people do, and checks each answer against the truth. */
export class Client {
  readonly #sent: { sessionId: string; events: object[] }[] = [];
  /** By session, the seq of the head in the last answer. */
  readonly #seen = new Map<string, number>();
  #made = 0;

  constructor(
    private readonly world: World,
    private readonly name: string,
    /** Shared by all clients. Forks join it. */
    private readonly sessionIds: string[],
  ) {}

  step() {
    const { dice, truth } = this.world;
    const sessionId = dice.chance(0.5) ? this.sessionIds[0] : dice.pick(this.sessionIds);
    const { events } = truth.of(sessionId);
    const some = dice.pick(events);
    const request = dice.pick(events.filter(({ type }) => type === "tool.approval.requested"));
    const earlier = dice.pick(this.#sent);
    const action = dice.pick([
      "new",
      "new",
      "new",
      "new",
      "again",
      "conflict",
      "restore",
      "fork",
      "read",
      "state",
      "decide",
    ]);
    if (action === "again" && earlier)
      return this.append(earlier.sessionId, [...earlier.events, ...this.#events(dice.below(2))]);
    if (action === "conflict" && some)
      return this.append(sessionId, [{ id: some.id, type: "custom", data: { other: true } }]);
    if (action === "restore" && some)
      return this.append(sessionId, [
        { id: this.#id(), type: "session.restored", data: { toEvent: some.id } },
      ]);
    if (action === "fork" && some && this.sessionIds.length < 4) return this.fork(sessionId, some.id);
    if (action === "read" && some) return this.read(sessionId);
    if (action === "state" && some) return this.state(sessionId, dice.pick([some.seq, events.length]));
    if (action === "decide" && request) return this.#decide(sessionId, request.id);
    // Now and then enough at once to fill an id chunk.
    const batch = this.#events(dice.chance(0.02) ? 130 : 1 + dice.below(3));
    this.#sent.push({ sessionId, events: batch });
    return this.append(sessionId, batch, dice.chance(0.1) ? events.length : undefined);
  }

  #id = () => `${this.name}-${++this.#made}`;

  #events(count: number) {
    const { dice, time } = this.world;
    // A client's clock is only data: nothing may be ordered, sealed, archived or left out by it.
    const timestamp = dice.chance(0.1) ? time.now() + dice.pick([-400, -1, 1]) * dayMs : undefined;
    return Array.from({ length: count }, () => {
      const id = this.#id();
      const type = dice.pick(sentTypes);
      // Only this event has these bytes, and they are where a title, a preview or a state would take them from.
      const mark = `~${id}~`;
      const content = mark + dice.bytes(count < 100 && dice.chance(0.15) ? 400 : 1).toString("hex");
      const data = type === "session.config_changed" ? { config: { title: content } } : { content };
      return { id, timestamp, type, data: type.startsWith("tool.") ? { ...data, tool: mark } : data };
    });
  }

  /** Tries again after a fault, as the SDKs do. Undefined if there was no answer but `allowed` refusals. */
  async #request<T>(
    sessionId: string,
    work: (runtime: Runtime) => Promise<T>,
    allowed: Record<string, () => boolean> = {},
  ) {
    const { world } = this;
    const purgedBefore = world.truth.of(sessionId).purged;
    for (let attempt = 0; attempt < 3; attempt++) {
      const outcome = await world.callApi(work);
      if ("value" in outcome) {
        world.truth.require(!purgedBefore, `${sessionId}: a request succeeded after the purge`);
        return outcome.value;
      }
      if ("killed" in outcome || ["unavailable", "overloaded"].includes(outcome.error.kind)) continue;
      const { code } = outcome.error;
      const justified = code === "session_purged" ? world.truth.of(sessionId).purged : allowed[code]?.();
      world.truth.require(justified, `${sessionId}: refused with ${code}, which was not true`);
      break;
    }
    return undefined;
  }

  async #requireInCatalog(sessionId: string) {
    const { truth, backends } = this.world;
    const entry = await backends.catalog.get(entryKey(sessionId));
    truth.require(entry, `${sessionId} was acknowledged, and is not in the catalog`);
  }

  /** An honest hint, none, or one that is forged: too low, too high, or the true head that this client never saw. */
  #hint(sessionId: string) {
    const { dice, truth } = this.world;
    const honest = this.#seen.get(sessionId);
    const { length } = truth.of(sessionId).lines;
    const forged = dice.pick([
      0,
      dice.below(length),
      length,
      length + 1 + dice.below(5),
      Number.MAX_SAFE_INTEGER,
    ]);
    return dice.pick([honest, honest, undefined, forged]);
  }

  async append(sessionId: string, events, expectedSeq?: number) {
    const { truth } = this.world;
    const session = truth.of(sessionId);
    const lengthBefore = session.lines.length;
    const same = ({ id, type, data }) =>
      session.byId.get(id)?.type === type && isDeepStrictEqual(session.byId.get(id).data, data);
    const batch = parseBatch(JSON.stringify({ events, expectedSeq }), sessionId);
    const seenSeq = this.#hint(sessionId);
    const result = await this.#request(
      sessionId,
      ({ log }) => log.append({ ...batch, seenSeq, sessionId, caller: localCaller }),
      {
        event_id_conflict: () => events.some((event) => session.byId.has(event.id) && !same(event)),
        unexpected_seq: () => session.lines.length !== expectedSeq,
      },
    );
    if (!result) return;
    this.#seen.set(sessionId, result.head.seq);
    await this.#requireInCatalog(sessionId);
    truth.require(
      result.head.seq >= lengthBefore && session.hashes[result.head.seq] === result.head.hash,
      `${sessionId}: a stale or false head`,
    );
    for (const [index, { id, seq, duplicate }] of result.events.entries()) {
      truth.require(
        (same(events[index]) || (duplicate && session.orders.has(seq))) && session.byId.get(id).seq === seq,
        `${sessionId}: ${id} was acknowledged at ${seq}, and is not there`,
      );
      truth.require(duplicate || seq > lengthBefore, `${sessionId}: ${id} was called new, and was not`);
    }
    if (expectedSeq)
      truth.require(result.events[0].seq === expectedSeq + 1, `${sessionId}: expectedSeq was passed over`);
  }

  async read(sessionId: string) {
    const { dice, truth, time } = this.world;
    const query: PageQuery = {
      after: dice.pick([0, dice.below(truth.of(sessionId).lines.length)]),
      descending: dice.chance(0.3),
      limit: dice.pick([1, 3, 1000, 1000]),
      activeOnly: dice.chance(0.3),
    };
    for (let pages = 0; pages < 5; pages++) {
      const stoppedAt = await this.#readPage(sessionId, query);
      if (stoppedAt === undefined) return;
      query[query.descending ? "before" : "after"] = stoppedAt;
      await time.sleep(dice.pick([0, 500, 30 * minuteMs]));
    }
  }

  async #readPage(sessionId: string, query: PageQuery) {
    const { truth } = this.world;
    const session = truth.of(sessionId);
    const lengthBefore = session.lines.length;
    const page = await this.#request(sessionId, ({ pager }) => pager.read(sessionId, localCaller, query));
    if (!page) return undefined;
    const active = new Set(session.lineTo(page.head.last));
    const expected = session.events
      .slice(query.after, query.before ? query.before - 1 : page.head.last)
      .filter((event) => !query.activeOnly || active.has(event))
      .map(
        (event) =>
          `${session.served(event.seq, page.head.last).slice(0, -1)}${event.sessionId === sessionId ? "" : ',"inherited":true'}${active.has(event) ? "" : ',"restoredAway":true'}}`,
      );
    if (query.descending) expected.reverse();
    const wanted = page.stoppedAt === undefined ? expected : expected.slice(0, page.events.length);
    truth.require(
      page.head.last >= lengthBefore && wanted.join("\n") === page.events.join("\n"),
      `${sessionId}: a read differs from the log`,
    );
    return page.stoppedAt;
  }

  async state(sessionId: string, seq: number) {
    const { truth } = this.world;
    const state = await this.#request(sessionId, async (runtime) =>
      stateAt(runtime, await runtime.log.open(sessionId), seq),
    );
    if (!state) return;
    const found = {
      pending: state.pendingApprovals.map(({ id }) => id),
      calls: state.openCalls.map(({ id }) => id),
      messages: state.counters.user_messages,
    };
    truth.require(
      isDeepStrictEqual(found, expectedState(truth.of(sessionId), seq)),
      `${sessionId}: the state at ${seq} differs from a replay`,
    );
  }

  async fork(parentId: string, afterEvent: string) {
    const { truth } = this.world;
    const ids = { sessionId: `fork-${this.#id()}`, eventId: this.#id(), actor: "local" };
    const made = await this.#request(
      parentId,
      async ({ log }) => {
        const parent = await log.open(parentId);
        return log.fork({ ...ids, parent, after: await log.indexes.require(parent, afterEvent) });
      },
      { session_id_taken: () => truth.of(ids.sessionId).purged },
    );
    if (!made) return;
    const { seq } = truth.of(parentId).byId.get(afterEvent);
    truth.require(
      truth.of(ids.sessionId).hashes[seq] === truth.of(parentId).hashes[seq],
      `${ids.sessionId} is not a copy of its parent`,
    );
    await this.#requireInCatalog(ids.sessionId);
    this.sessionIds.push(ids.sessionId);
  }

  #decide(sessionId: string, approvalId: string) {
    const { dice, truth, time } = this.world;
    const { events } = truth.of(sessionId);
    // An agent can work out the id that a decision will get, and take it first.
    const squatter = { id: decisionId(approvalId, dice.below(2)), type: "custom", data: {} };
    const squatting =
      dice.chance(0.2) && time.sleep(dice.below(100)).then(() => this.append(sessionId, [squatter]));
    const deciding = this.#request(
      sessionId,
      ({ log }) => decideApproval(log, { sessionId, approvalId, caller: localCaller, decision: "allowed" }),
      {
        already_decided: () => events.some(({ data }) => data.approvalId === approvalId),
        approval_erased: () => truth.of(sessionId).orders.has(truth.of(sessionId).byId.get(approvalId).seq),
        approval_restored_away: () => events.some(({ type }) => type === "session.restored"),
      },
    ).then((result) => {
      const stored = result && events[result.events[0].seq - 1];
      truth.require(
        !result || (stored.verified && stored.data.approvalId === approvalId && !result.events[0].duplicate),
        `${sessionId}: a decision on ${approvalId} was acknowledged, and is not there`,
      );
    });
    return Promise.all([squatting, deciding]);
  }
}
