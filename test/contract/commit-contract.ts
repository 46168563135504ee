import { randomBytes, randomUUID } from "node:crypto";
import type { Commit, CommitEraser, CommitStore } from "@trajectory/core/ports";
import { describe, expect, it } from "vitest";

export function commitAt(sessionId: string, first: number, changes: Partial<Commit> = {}): Commit {
  return {
    sessionId,
    first,
    last: first,
    hash: randomBytes(32).toString("hex"),
    writtenAt: 1_798_000_000_123,
    token: randomBytes(8).toString("hex"),
    sizeBytes: 100 * first,
    lastRestore: 0,
    access: { owner: "key:ci", project: "default" },
    body: { kind: "inline", bytes: new Uint8Array([0, 255, first % 256]) },
    ...changes,
  };
}

/** Stores may hand back a Buffer or a plain Uint8Array. */
const plain = (commit) =>
  commit.body.kind === "inline"
    ? { ...commit, body: { kind: "inline", bytes: [...commit.body.bytes] } }
    : commit;

/** What every CommitStore and CommitEraser must do. */
export function commitContract(open: () => { commits: CommitStore; commitEraser: CommitEraser }) {
  async function sessionWith(firsts: number[]) {
    const sessionId = randomUUID();
    for (const first of firsts) await open().commits.put(commitAt(sessionId, first));
    const read = async (query = {}) =>
      (await open().commits.query({ sessionId, ...query })).commits.map((c) => c.first);
    return { sessionId, read };
  }

  describe("commits", () => {
    it("come back with every field, for each kind of body", async () => {
      const id = randomUUID();
      const stored = [
        commitAt(id, 1, { last: 20, hash: `00${"ab".repeat(30)}00` }),
        commitAt(id, 21, {
          lastRestore: 7,
          lastErasure: 5,
          sizeBytes: 2 ** 40,
          access: { owner: "oidc:https://id.example:Łódź", project: "測試", parentOwner: "key:a" },
          body: { kind: "object", key: ".dsh/sessions/a/commits/21.jsonl.gz", size: 70_000 },
        }),
        commitAt(id, 22, { last: 21, body: { kind: "tombstone", actor: "key:admin" } }),
      ];
      for (const commit of stored) expect(await open().commits.put(commit)).toBe("stored");
      const page = await open().commits.query({ sessionId: id });
      expect(page.commits.map(plain)).toStrictEqual(stored.map(plain));
      expect(page.more).toBe(false);
    });

    it("give a slot to exactly one of many writers, and keep that one's commit", async () => {
      const id = randomUUID();
      const rivals = Array.from({ length: 12 }, () => commitAt(id, 1));
      const outcomes = await Promise.all(rivals.map((commit) => open().commits.put(commit)));
      const winners = rivals.filter((_, index) => outcomes[index] === "stored");
      expect(winners).toHaveLength(1);
      expect(await open().commits.put(winners[0])).toBe("taken");
      expect((await open().commits.query({ sessionId: id })).commits.map(plain)).toEqual(winners.map(plain));
    });

    it("are ordered as numbers, within bounds that are both included", async () => {
      const { read } = await sessionWith([100, 9, 1, 10]);
      expect(await read()).toEqual([1, 9, 10, 100]);
      expect(await read({ from: 9, to: 10 })).toEqual([9, 10]);
      expect(await read({ from: 10 })).toEqual([10, 100]);
      expect(await read({ to: 99, descending: true, limit: 2 })).toEqual([10, 9]);
      expect(await read({ from: 11, to: 10 })).toEqual([]);
      expect(await read({ from: 101 })).toEqual([]);
    });

    it("of sessions whose ids differ in case or length stay apart", async () => {
      const id = `a${randomUUID()}`;
      for (const other of [id.toUpperCase(), `${id}1`]) await open().commits.put(commitAt(other, 1));
      expect(await open().commits.query({ sessionId: id })).toEqual({ commits: [], more: false });
    });

    it("come in pages of about a megabyte that are never empty before the end", async () => {
      const sessionId = randomUUID();
      const body = { kind: "inline", bytes: randomBytes(32 * 1024) } as const;
      const firsts = Array.from({ length: 70 }, (_, index) => index + 1);
      await Promise.all(firsts.map((first) => open().commits.put(commitAt(sessionId, first, { body }))));
      const seen = [];
      while (seen.length < firsts.length) {
        const page = await open().commits.query({ sessionId, from: seen.length + 1 });
        expect(page.commits.length).toBeGreaterThan(0);
        expect(page.commits.length).toBeLessThan(40);
        seen.push(...page.commits.map((commit) => commit.first));
        if (seen.length < firsts.length) expect(page.more).toBe(true);
      }
      expect(seen).toEqual(firsts);
    });

    it("can be deleted one by one, and twice", async () => {
      const { sessionId, read } = await sessionWith([1, 2]);
      expect(await open().commitEraser.delete(sessionId, 1)).toBe("deleted");
      expect(await open().commitEraser.delete(sessionId, 1)).toBe("deleted");
      expect(await read()).toEqual([2]);
    });
  });
}
