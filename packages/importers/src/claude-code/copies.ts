import { createReadStream, type Stats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { JsonObject } from "@trajectory/core";
import { LRUCache } from "lru-cache";
import type { Context } from "../format.ts";
import { eventIdOf } from "../ids.ts";
import { RowReader } from "../read/rows.ts";
import { claudeParent, resumedParentOf } from "../resume/parent.ts";
import { answerKey, isConversationRow, isSubagentRow } from "./rows.ts";

/** How far into a transcript its first message is looked for. */
const openingBytesMax = 4 * 1024 * 1024;

/** A transcript's first conversation row, and what orders transcripts by age. */
interface Opening {
  row: string;
  sessionId: string;
  subagent: boolean;
  /** When the file was made, or last written if that is earlier, as it is for a copy that kept its times. */
  madeAt: number;
  bytes: number;
}

/** A folder as it was when it was last listed. */
interface Listing {
  names: Set<string>;
  /** The transcripts that open with each row. */
  paths: Map<string, string[]>;
}

async function* conversationRows(path: string, bytesMax?: number): AsyncGenerator<JsonObject> {
  const reader = new RowReader();
  for await (const chunk of createReadStream(path, { end: bytesMax })) {
    for (const row of reader.push(chunk)) if ("value" in row && isConversationRow(row.value)) yield row.value;
  }
  for (const row of reader.end()) if ("value" in row && isConversationRow(row.value)) yield row.value;
}

async function readOpening(path: string, { birthtimeMs, mtimeMs, size }: Stats): Promise<Opening | false> {
  for await (const row of conversationRows(path, openingBytesMax)) {
    const { uuid, sessionId } = row;
    const madeAt = Math.min(birthtimeMs || mtimeMs, mtimeMs);
    return {
      row: eventIdOf("row", uuid),
      sessionId: String(sessionId),
      subagent: isSubagentRow(row),
      madeAt,
      bytes: size,
    };
  }
  return false;
}

/**
 * Finds history that Claude Code copied from one transcript into another without marking it. Some releases
 * fork by copying rows under a new session id: two transcripts in one folder then open with the same row, and
 * the older file is the original. A subagent's file may also repeat rows of its parent.
 */
export class Copies {
  readonly #openings = new LRUCache<string, Opening | false>({ max: 10_000 });
  readonly #listings = new LRUCache<string, Listing>({ max: 64 });
  /** The parent that was read last. Its subagents' files are read one after another. */
  #parent: { version: string; answers: Set<string> } | undefined;

  /** What the transcripts around this one show to be copied in it, and which session its parent continues. */
  async contextOf(path: string): Promise<Pick<Context, "copiedRows" | "parentAnswers" | "resumedParent">> {
    return {
      copiedRows: await this.in(path),
      parentAnswers: await this.#parentAnswers(path),
      resumedParent: await resumedParentOf(path),
    };
  }

  /** Older releases keep subagents beside their parent, and not in a folder of their own. */
  async #parentAnswers(path: string): Promise<ReadonlySet<string> | undefined> {
    const own = await this.#opening(path);
    if (own === false || !own.subagent) return undefined;
    const parent = claudeParent(path) ?? `${resolve(path, "..", basename(own.sessionId))}.jsonl`;
    const stats = await stat(parent).catch(() => undefined);
    if (!stats?.isFile() || parent === resolve(path)) return undefined;
    const version = `${stats.size} ${stats.mtimeMs} ${parent}`;
    if (this.#parent?.version !== version) {
      const answers = new Set<string>();
      for await (const row of conversationRows(parent)) {
        const key = answerKey(row);
        if (key) answers.add(key);
      }
      this.#parent = { version, answers };
    }
    return this.#parent.answers;
  }

  /** The rows of this transcript that an older one holds too, each with the session that it happened in. */
  async in(path: string): Promise<Map<string, string>> {
    const copied = new Map<string, string>();
    const own = await this.#opening(path);
    if (!own) return copied;
    const compare = (a: Opening, b: Opening): number => a.madeAt - b.madeAt || a.bytes - b.bytes;
    const originals: (Opening & { path: string })[] = [];
    for (const neighbour of (await this.#listing(path)).paths.get(own.row) ?? []) {
      const other = await this.#opening(neighbour);
      if (other && other.row === own.row && other.sessionId !== own.sessionId && compare(other, own) < 0) {
        originals.push({ ...other, path: neighbour });
      }
    }
    // The oldest is read last, so a row is credited to the session where it happened.
    for (const original of originals.sort(compare).reverse()) {
      for await (const { uuid } of conversationRows(original.path)) {
        copied.set(eventIdOf("row", uuid), original.sessionId);
      }
    }
    return copied;
  }

  /** An original is older than its copy, so any listing that has the copy will do, and one serves a whole folder. */
  async #listing(path: string): Promise<Listing> {
    const folder = dirname(path);
    const known = this.#listings.get(folder);
    if (known?.names.has(basename(path))) return known;
    const listing: Listing = { names: new Set(await readdir(folder).catch(() => [])), paths: new Map() };
    for (const name of listing.names) {
      const neighbour = join(folder, name);
      const opening = await this.#opening(neighbour);
      if (opening) listing.paths.set(opening.row, [...(listing.paths.get(opening.row) ?? []), neighbour]);
    }
    this.#listings.set(folder, listing);
    return listing;
  }

  /** A neighbour that cannot be read is no reason to leave this file out. */
  async #opening(path: string): Promise<Opening | false> {
    const stats = path.endsWith(".jsonl") ? await stat(path).catch(() => undefined) : undefined;
    if (!stats?.isFile()) return false;
    const key = `${stats.size} ${stats.mtimeMs} ${path}`;
    const opening = this.#openings.get(key) ?? (await readOpening(path, stats).catch(() => false as const));
    this.#openings.set(key, opening);
    return opening;
  }
}
