import { LRUCache } from "lru-cache";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import { Layout, type Prefixes, segmentRange } from "./layout.ts";
import type { PackRef } from "./pack-reader.ts";

export interface Segment extends PackRef {
  archived: boolean;
  /** The seq of the newest order whose stubs it holds, or 0. */
  erasure: number;
}

const prefixesKey = { partition: "storage", sort: "prefixes" };
const segmentsRememberedMax = 20_000;

/** Finds segments by listing their folders, so that they depend on no table. Two may overlap. */
export class Segments {
  readonly #listed = new LRUCache<string, Segment[]>({
    maxSize: segmentsRememberedMax,
    sizeCalculation: (segments) => segments.length + 1,
  });
  readonly #prefixes: Documents<Prefixes[]>;

  constructor(
    private readonly backends: Pick<Backends, "control" | "data" | "clock" | "random">,
    private readonly layout: Layout,
  ) {
    this.#prefixes = new Documents({ ...backends, store: backends.control });
  }

  /** What the last listing found. Any of it may have gone since. */
  remembered(sessionId: string): Segment[] {
    return this.#listed.get(sessionId) ?? [];
  }

  async list(sessionId: string): Promise<Segment[]> {
    const layouts = await this.layouts();
    const segments: Segment[] = [];
    // A rotated segment goes only after its copy is in the archive, so in this order one of them is seen.
    for (const archived of [false, true]) {
      const folders = layouts.map((layout) =>
        archived ? layout.archiveFolder(sessionId) : layout.folder(sessionId, "segments"),
      );
      for (const folder of new Set(folders)) segments.push(...(await this.#in(folder, sessionId, archived)));
    }
    this.#listed.set(sessionId, segments);
    return segments;
  }

  /**
   * For a session that is thought to be archived: one listing, which spares its next read three more calls. If that
   * read finds a gap, it lists every folder as usual.
   */
  async lookInArchive(sessionId: string): Promise<void> {
    if (this.remembered(sessionId).some(({ archived }) => archived)) return;
    this.#listed.set(sessionId, await this.#in(this.layout.archiveFolder(sessionId), sessionId, true));
  }

  async #in(folder: string, sessionId: string, archived: boolean): Promise<Segment[]> {
    const segments: Segment[] = [];
    for await (const { key, size } of this.backends.data.list(folder)) {
      const range = segmentRange(key);
      if (range) segments.push({ ...range, sessionId, key, size, archived });
    }
    return segments;
  }

  /** The config's layout and every earlier one, since changing a prefix moves nothing. */
  async layouts(): Promise<Layout[]> {
    const earlier = (await this.#prefixes.get(prefixesKey)) ?? [];
    return [
      this.layout,
      ...earlier.filter((prefixes) => !this.#isCurrent(prefixes)).map((prefixes) => new Layout(prefixes)),
    ];
  }

  /** Records the config's prefixes. Call it before a segment is written under them. */
  async registerLayout(): Promise<void> {
    await this.#prefixes.update(prefixesKey, (known = []) =>
      known.some((prefixes) => this.#isCurrent(prefixes)) ? undefined : [...known, this.layout.prefixes],
    );
  }

  #isCurrent({ base, archive }: Prefixes): boolean {
    return base === this.layout.prefixes.base && archive === this.layout.prefixes.archive;
  }
}

/** Of the segments that hold `seq`, the one that reaches furthest. */
export function segmentAt(segments: readonly Segment[], seq: number): Segment | undefined {
  const holding = segments.filter(({ first, last }) => first <= seq && seq <= last);
  return holding.sort((a, b) => b.last - a.last)[0];
}
