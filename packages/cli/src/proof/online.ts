import { isKind } from "@trajectory/core";
import { type Head, trailId } from "@trajectory/core/events";
import type { Link, Service, SessionRecords, TreeHead } from "@trajectory/core/proof";
import {
  checkRecords,
  concludeSession,
  erasuresIn,
  Frontier,
  Histories,
  type History,
  leafHash,
  leafId,
  linkedLeaves,
  provenLeaves,
  type SessionProof,
  Verdict,
} from "@trajectory/core/proof";
import type { DSHClient } from "@trajectory/sdk";
import { isDamage } from "@trajectory/sdk/internal";
import pMap from "p-map";
import { hashAt } from "../records.ts";
import type { Progress } from "../terminal/progress.ts";
import type { RememberedCheckpoint } from "./remembered-checkpoint.ts";
import { fetchLeaves, fetchLedger, fetchProof, fetchSession, fetchSessionLeaves } from "./remote.ts";

const sessionsAtOnce = 8;

/** Checks what a running service serves against what its key has signed. */
export class OnlineCheck {
  constructor(
    private readonly verdict: Verdict,
    private readonly client: DSHClient,
    private readonly remembered: RememberedCheckpoint,
  ) {}

  /** What a pulled session is checked against. */
  get service(): Service {
    return {
      proof: async (sessionId) => (await this.#proof(sessionId)).proof,
      chainHashAt: (sessionId, from, seq) =>
        hashAt(this.client, sessionId, seq, from).catch((error: unknown) =>
          isKind(error, "gone") ? undefined : Promise.reject(error),
        ),
    };
  }

  /** A session's proof, under a checkpoint that has been compared with the remembered one. */
  async #proof(sessionId: string): Promise<{ proof: SessionProof; tree?: TreeHead }> {
    const { verdict, client, remembered } = this;
    const proof = await fetchProof(client, sessionId);
    verdict.notProven.push(
      "That the ledger has no later leaf of this session. Verifying the whole deployment reads every leaf.",
    );
    if (proof.checkpoint !== null)
      return { proof, tree: await remembered.accept(verdict, client, proof.checkpoint) };
    remembered.acceptNone(verdict);
    return { proof };
  }

  async session(sessionId: string): Promise<void> {
    const { verdict } = this;
    verdict.sessions = 1;
    const { proof, tree } = await this.#proof(sessionId);
    const leaves = tree ? provenLeaves(verdict, sessionId, proof, tree) : [];
    if (!leaves || (!tree && !verdict.ok)) return;
    if (leaves.at(-1)?.type === "purge")
      return verdict.prove(`Session ${sessionId} was purged, and the ledger says so.`);
    const head = await this.#records({ sessionId, sealed: leaves, erasures: erasuresIn(leaves) });
    if (head) concludeSession(verdict, sessionId, leaves, head);
  }

  /** Verifies every session in the ledger. It holds an entry for each, and the leaves of those that are being read. */
  async deployment(progress: Progress): Promise<void> {
    const { verdict, client } = this;
    const tree = await this.remembered.accept(verdict, client, (await fetchLedger(client)).checkpoint);
    const sessions = tree && (await this.#histories(tree));
    if (!tree || !sessions) return;
    verdict.sessions = sessions.size;
    progress.update(0, sessions.size);
    const check = async ([sessionId, history]: [string, History]): Promise<void> => {
      const { purged, erasures } = history;
      if (!purged)
        await this.#records({
          sessionId,
          sealed: await this.#links(sessionId, history, tree.size),
          erasures,
          countsOwnOnly: true,
        });
      progress.advance(1);
    };
    // Check the trail first, before it has recorded this check's own downloads as unsealed events.
    const trail = sessions.get(trailId);
    if (trail) await check([trailId, trail]);
    const others = [...sessions].filter(([id]) => id !== trailId);
    await pMap(others, check, { concurrency: sessionsAtOnce });
    // List by creation time, since that order does not change while sessions are appended to.
    for await (const { id, head } of client.listSessions({ sort: "created" })) {
      if (!sessions.has(id)) verdict.unsealedEvents += head.seq;
    }
    verdict.prove(
      "Every event that the ledger covers is still served, unchanged, unless it was erased or its session was purged.",
    );
    if (verdict.unsealedEvents > 0)
      verdict.notProven.push("The unsealed events, which are newer than the last seal.");
  }

  /** Reads the whole ledger, and so depends on none of the service's indexes. */
  async #histories(tree: TreeHead): Promise<Map<string, History> | undefined> {
    const { verdict, client } = this;
    const histories = new Histories(verdict, true);
    const frontier = new Frontier();
    for await (const text of fetchLeaves(client, "/v1/ledger/leaves", tree.size)) {
      const leaf = histories.read(text, `Leaf ${frontier.size}`);
      frontier.append(leafHash(text));
      if (leaf && leaf.type !== "marker") histories.add(text, leaf);
      if (frontier.size > tree.size) break;
    }
    if (frontier.size === tree.size && frontier.root.equals(tree.root)) return histories.sessions;
    return void verdict.fail(
      "not_in_ledger",
      "The leaves that the service lists are not those that its checkpoint signs.",
    );
  }

  /**
   * The links to check a session's records against. Its own leaves locate damage best; if the service withholds
   * them, one link over its whole history still detects it.
   */
  async #links(sessionId: string, history: History, size: number): Promise<Link[]> {
    const texts = await fetchSessionLeaves(this.client, sessionId, size).catch((error: unknown) => {
      if (isKind(error, "not_found") || isDamage(error)) return [];
      throw error;
    });
    const same = leafId(texts.at(-1) ?? "") === history.lastLeafId;
    const leaves = same ? linkedLeaves(new Verdict("session"), sessionId, texts) : undefined;
    if (leaves) return leaves;
    const message = `Session ${sessionId}: the leaves that the service lists for it are not the ledger's.`;
    this.verdict.fail("leaves_hidden", message, { sessionId });
    return [history];
  }

  /** Returns the head that the service claims, if it serves the session at all. */
  async #records(
    proven: Pick<SessionRecords, "sessionId" | "sealed" | "erasures" | "countsOwnOnly">,
  ): Promise<Head | undefined> {
    const { sessionId, sealed } = proven;
    const { verdict, client } = this;
    const range = { first: 1, last: sealed.at(-1)?.to.seq ?? 1 };
    try {
      const { head } = await fetchSession(client, sessionId);
      const content = client.session(sessionId).export("jsonl");
      await checkRecords(verdict, { ...proven, head, content, live: true });
      return head;
    } catch (error) {
      if (isDamage(error)) {
        const { first = range.first, last = range.last } = error.extra;
        const where = { sessionId, first: Number(first), last: Number(last) };
        verdict.fail("unreadable", `The service cannot read session ${sessionId}. ${error.message}`, where);
      } else if (isKind(error, "not_found"))
        verdict.failEvents(
          "session_missing",
          sessionId,
          range,
          "the whole session is missing, and was not purged",
        );
      else if (isKind(error, "gone"))
        verdict.failEvents(
          "purge_unsealed",
          sessionId,
          range,
          "purged, with no purge leaf. If that was just now, verify again",
        );
      else throw error;
      return undefined;
    }
  }
}
