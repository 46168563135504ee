import { genesisHash } from "../events/chain.ts";
import { orderOf } from "../events/erasure.ts";
import type { Access } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import type { Backends } from "../ports/backends.ts";
import type { Commit, CommitBody } from "../ports/commits.ts";
import { encodeInline, extendChain, sizeOf, storageSizes } from "./block.ts";
import type { Layout } from "./layout.ts";
import { packRecords } from "./pack.ts";

/** Records of more than this would seldom compress enough to go inline, and would cost less in S3 if they did. */
const inlineAttemptBytesMax = storageSizes.inlineCommitBytesMax * 3;

/** Turns records into a commit, and puts commits into the log. */
export class Committer {
  constructor(
    private readonly backends: Pick<Backends, "commits" | "data" | "random">,
    private readonly layout: Layout,
  ) {}

  /** A random mark for one commit, by which its writer can tell it from another writer's in the same slot. */
  newToken(): string {
    return Math.floor(this.backends.random.fraction() * 2 ** 32)
      .toString(16)
      .padStart(8, "0");
  }

  /** The commit that adds `records` after `head`. A large one's object is stored by the time it returns. */
  async prepare(head: Commit | undefined, access: Access, records: LogRecord[]): Promise<Commit> {
    const { sessionId, seq: first, receivedAt } = (records[0] as LogRecord).header;
    const last = first + records.length - 1;
    const previousHash = head?.hash ?? genesisHash;
    const bytes = sizeOf(records);
    const inline = bytes <= inlineAttemptBytesMax ? encodeInline(records) : undefined;
    const { hash, body }: Pick<Commit, "hash" | "body"> =
      inline && inline.length <= storageSizes.inlineCommitBytesMax
        ? { hash: extendChain(previousHash, records), body: { kind: "inline", bytes: inline } }
        : await this.#packed(sessionId, first, previousHash, records);
    return {
      sessionId,
      first,
      last,
      hash,
      access,
      body,
      writtenAt: receivedAt,
      token: this.newToken(),
      sizeBytes: (head?.sizeBytes ?? 0) + bytes,
      lastRestore:
        records.findLast(({ header }) => header.type === "session.restored")?.seq ?? head?.lastRestore ?? 0,
      lastErasure: records.findLast(orderOf)?.seq ?? head?.lastErasure,
    };
  }

  async #packed(
    sessionId: string,
    first: number,
    previousHash: string,
    records: LogRecord[],
  ): Promise<Pick<Commit, "hash" | "body">> {
    const { pack, hash } = await packRecords({ sessionId, first, previousHash, level: 1 }, records);
    return { hash, body: await this.storePack({ sessionId, first, hash }, pack) };
  }

  /** Stores the pack that holds a commit's records. */
  async storePack(
    { sessionId, first, hash }: Pick<Commit, "sessionId" | "first" | "hash">,
    pack: Buffer | AsyncIterable<Buffer>,
  ): Promise<CommitBody> {
    const key = this.layout.commit(sessionId, first, hash);
    let size = Buffer.isBuffer(pack) ? pack.length : 0;
    async function* counted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const bytes of chunks) {
        size += bytes.length;
        yield bytes;
      }
    }
    const body = Buffer.isBuffer(pack) ? pack : counted(pack);
    // The key holds the chain hash, so an object that is already there holds these very records.
    if ((await this.backends.data.create(key, body)) === "taken") {
      for await (const existing of this.backends.data.list(key)) size = existing.size;
    }
    return { kind: "object", key, size };
  }

  /** Whether the commit is now in the log. False means that another writer has its slot. */
  async put(commit: Commit): Promise<boolean> {
    const { commits } = this.backends;
    if ((await commits.put(commit)) === "stored") return true;
    // A put whose answer was lost is retried, and then collides with itself.
    const slot = await commits.query({
      sessionId: commit.sessionId,
      from: commit.first,
      to: commit.first,
      limit: 1,
    });
    return slot.commits[0]?.token === commit.token && slot.commits[0].hash === commit.hash;
  }
}
