import { LRUCache } from "lru-cache";
import pMap from "p-map";
import { isKind } from "../base/errors.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";
import type { ObjectStore } from "../ports/objects.ts";
import {
  chunksFor,
  countOf,
  encodePages,
  entriesIn,
  hashAt,
  isIntact,
  offsetAt,
  offsetsOf,
  pageRange,
  pagesIn,
} from "./id-chunk-format.ts";
import { idHash, idHashBytes } from "./id-table.ts";
import type { Layout } from "./layout.ts";
import type { LogReader } from "./reader.ts";

const hashSpace = 2 ** (idHashBytes * 8);
const concurrency = 8;
const pageCacheBytes = 32 * 1024 * 1024;

/** The event ids of a session's older records, in S3. A chunk that is lost is rebuilt from the log. */
export class IdChunks {
  readonly #pages = new LRUCache<string, Buffer>({
    maxSize: pageCacheBytes,
    sizeCalculation: (page) => page.length,
  });
  readonly #rebuilding = new Map<string, Promise<Buffer[]>>();

  constructor(
    private readonly objects: ObjectStore,
    private readonly layout: Layout,
    private readonly reader: LogReader,
  ) {}

  /** The seqs among the first `count` whose ids have one of these hashes. */
  async find(head: Commit, count: number, hashes: readonly number[]): Promise<number[]> {
    const found = await Promise.all(chunksFor(count).map((chunk) => this.#search(head, chunk, hashes)));
    return found.flat();
  }

  /** Writes the chunks that take a session from `from` ids to `to`. `added` holds the hashes between. */
  async extend(head: Commit, from: number, to: number, added: Float64Array): Promise<void> {
    const before = chunksFor(from);
    for (const chunk of chunksFor(to).filter(({ last }) => last > from)) {
      const hashes = new Float64Array(entriesIn(chunk));
      for (const merged of before.filter(({ first }) => first >= chunk.first)) {
        await this.#copy(head, merged, hashes.subarray(merged.first - chunk.first));
      }
      const firstAdded = Math.max(chunk.first, from + 1);
      hashes.set(added.subarray(firstAdded - from - 1, chunk.last - from), firstAdded - chunk.first);
      const key = this.layout.idChunk(head.sessionId, chunk);
      await this.objects.replace(key, Buffer.concat(this.#encode(key, hashes)));
    }
  }

  /** Hashes are uniform, so each one's page can be guessed from its value. A wrong guess is one page off. */
  async #search(head: Commit, chunk: SeqRange, hashes: readonly number[]): Promise<number[]> {
    const key = this.layout.idChunk(head.sessionId, chunk);
    const pageCount = pagesIn(chunk);
    const seqs: number[] = [];
    let probes = hashes.map((hash) => ({ hash, page: Math.floor((hash / hashSpace) * pageCount), step: 0 }));
    while (probes.length > 0) {
      const pages = await this.#load(head, chunk, key, new Set(probes.map(({ page }) => page)));
      const further: typeof probes = [];
      for (const { hash, page: number, step } of probes) {
        const page = pages.get(number) as Buffer;
        for (const offset of offsetsOf(page, hash)) seqs.push(chunk.first + offset);
        if (step <= 0 && number > 0 && hash <= hashAt(page, 0))
          further.push({ hash, page: number - 1, step: -1 });
        if (step >= 0 && number < pageCount - 1 && hash >= hashAt(page, countOf(page) - 1)) {
          further.push({ hash, page: number + 1, step: 1 });
        }
      }
      probes = further;
    }
    return seqs;
  }

  async #copy(head: Commit, chunk: SeqRange, hashes: Float64Array): Promise<void> {
    const key = this.layout.idChunk(head.sessionId, chunk);
    for (const page of (await this.#load(head, chunk, key, Array(pagesIn(chunk)).keys())).values()) {
      for (let entry = 0; entry < countOf(page); entry++) hashes[offsetAt(page, entry)] = hashAt(page, entry);
    }
  }

  async #load(
    head: Commit,
    chunk: SeqRange,
    key: string,
    numbers: Iterable<number>,
  ): Promise<Map<number, Buffer>> {
    const pages = new Map<number, Buffer>();
    const missing: number[] = [];
    for (const number of numbers) {
      const page = this.#pages.get(`${number} ${key}`);
      if (page) pages.set(number, page);
      else missing.push(number);
    }
    if (missing.length === 0) return pages;
    const fetch = async (number: number): Promise<void> => {
      const page = await this.objects.get(key, pageRange(chunk, number));
      if (!page || !isIntact(key, chunk, number, page)) return;
      this.#pages.set(`${number} ${key}`, page);
      pages.set(number, page);
    };
    await pMap(missing, fetch, { concurrency });
    return missing.every((number) => pages.has(number))
      ? pages
      : new Map((await this.#rebuildOnce(head, chunk, key)).entries());
  }

  #rebuildOnce(head: Commit, chunk: SeqRange, key: string): Promise<Buffer[]> {
    const pages =
      this.#rebuilding.get(key) ??
      this.#rebuild(head, chunk, key).finally(() => this.#rebuilding.delete(key));
    this.#rebuilding.set(key, pages);
    return pages;
  }

  async #rebuild(head: Commit, chunk: SeqRange, key: string): Promise<Buffer[]> {
    const hashes = new Float64Array(entriesIn(chunk));
    for await (const records of this.reader.records(head, chunk)) {
      for (const { seq, header } of records) hashes[seq - chunk.first] = idHash(header.id);
    }
    const pages = this.#encode(key, hashes);
    // Storing the chunk spares the next cold function this work. The api function has no right to, so a refusal is ignored.
    await this.objects.replace(key, Buffer.concat(pages)).catch((error: unknown) => {
      if (!isKind(error, "unavailable", "overloaded")) throw error;
    });
    return pages;
  }

  #encode(key: string, hashes: Float64Array): Buffer[] {
    const pages = encodePages(key, hashes);
    for (const [number, page] of pages.entries()) this.#pages.set(`${number} ${key}`, page);
    return pages;
  }
}
