/** The stores in memory, for the simulation. memory-stores.test.ts holds them to the contract of the real ones. */
import type { Commit, CommitEraser, CommitStore, ObjectStore, Row, RowStore } from "@trajectory/core/ports";
import { rowTables } from "@trajectory/core/ports";

const byText = (a: string, b: string) => (a < b ? -1 : Number(a > b));

export interface LogOptions {
  /** How many commits fill a page. */
  pageSize?: number;
  onStored?: (commit: Commit) => void;
  onDeleted?: (commit: Commit) => void;
  unconditional?: boolean;
}

export function memoryLog({ pageSize = 50, onStored, onDeleted, unconditional }: LogOptions = {}) {
  const sessions = new Map<string, Map<number, Commit>>();
  const commits: CommitStore = {
    async put(commit) {
      const slots = sessions.get(commit.sessionId) ?? new Map();
      if (slots.has(commit.first) && !unconditional) return "taken";
      sessions.set(commit.sessionId, slots.set(commit.first, commit));
      onStored?.(commit);
      return "stored";
    },
    async query({ sessionId, from = 0, to = Number.POSITIVE_INFINITY, descending, limit = pageSize }) {
      const matching = [...(sessions.get(sessionId)?.values() ?? [])].filter(
        ({ first }) => first >= from && first <= to,
      );
      matching.sort((a, b) => (descending ? b.first - a.first : a.first - b.first));
      const size = Math.min(limit, pageSize);
      return { commits: matching.slice(0, size), more: matching.length >= size };
    },
  };
  const commitEraser: CommitEraser = {
    async delete(sessionId, first) {
      const commit = sessions.get(sessionId)?.get(first);
      if (commit) onDeleted?.(commit);
      sessions.get(sessionId)?.delete(first);
      return "deleted";
    },
  };
  return { commits, commitEraser };
}

/** `later` decides when the indexes catch up with a write. */
export function memoryRows(
  later: (catchUp: () => void) => void = (catchUp) => catchUp(),
): RowStore & { everyRow(): Row[] } {
  const partitions = new Map<string, Map<string, Row>>();
  const indexed = new Map<string, Row>();
  const stored = ({ partition, sort }) => partitions.get(partition)?.get(sort);
  const reindex = (key) =>
    later(() => {
      const row = stored(key);
      if (row?.indexes) indexed.set(`${key.partition}\n${key.sort}`, row);
      else indexed.delete(`${key.partition}\n${key.sort}`);
    });
  return {
    everyRow: () => [...partitions.values()].flatMap((rows) => [...rows.values()]),
    get: async (key) => stored(key),
    async put(row) {
      if ((stored(row)?.version ?? 0) !== row.version - 1) return "taken";
      partitions.set(row.partition, (partitions.get(row.partition) ?? new Map()).set(row.sort, row));
      reindex(row);
      return "stored";
    },
    async delete(key, version) {
      if (version !== undefined && stored(key)?.version !== version) return;
      partitions.get(key.partition)?.delete(key.sort);
      reindex(key);
    },
    async query({ index, partition, after, before, descending, limit }) {
      const keyOf = (row: Row) => (index ? row.indexes?.[index] : row);
      const rows: Row[] = [];
      for (const row of (index ? indexed : partitions.get(partition))?.values() ?? []) {
        const key = keyOf(row);
        if (
          key?.partition === partition &&
          (after === undefined || key.sort > after) &&
          (before === undefined || key.sort < before)
        )
          rows.push(row);
      }
      rows.sort((a, b) => byText(keyOf(a).sort, keyOf(b).sort) * (descending ? -1 : 1));
      const keysOnly = (row: Row) => ({
        partition: row.partition,
        sort: row.sort,
        version: 0,
        body: "",
        indexes: { [index]: keyOf(row) },
      });
      const page = rows.slice(0, limit);
      return {
        rows: index && rowTables.catalog[index] === "keys" ? page.map(keysOnly) : page,
        more: rows.length >= limit,
      };
    },
  };
}

export async function drained(body: Uint8Array | AsyncIterable<Uint8Array>) {
  if (body instanceof Uint8Array) return Buffer.from(body);
  const chunks = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export function memoryObjects(now: () => number = Date.now, versioned = false) {
  const objects = new Map<string, { bytes: Buffer; modifiedAt: number }>();
  /** What a versioned bucket still keeps of the objects that were deleted or replaced. */
  let oldVersions: [key: string, bytes: Buffer][] = [];
  const retire = (key: string) => {
    if (versioned && objects.has(key)) oldVersions.push([key, objects.get(key).bytes]);
  };
  const eraseOldVersions = async (prefix: string) => {
    oldVersions = oldVersions.filter(([key]) => !key.startsWith(prefix));
  };
  const keysUnder = (prefix: string) =>
    [...objects.keys()].filter((key) => key.startsWith(prefix)).sort(byText);
  const keysWith = (text: string) => [...objects.keys()].filter((key) => key.includes(text));
  const store: ObjectStore = {
    async create(key, body) {
      const bytes = await drained(body);
      if (objects.has(key)) return "taken";
      objects.set(key, { bytes, modifiedAt: now() });
      return "stored";
    },
    async replace(key, body) {
      retire(key);
      objects.set(key, { bytes: Buffer.from(body), modifiedAt: now() });
    },
    get: async (key, range) =>
      objects.get(key)?.bytes.subarray(range?.offset, range && range.offset + range.length),
    async *list(prefix, after = "") {
      yield* keysUnder(prefix)
        .filter((key) => key > after)
        .map((key) => ({
          key,
          size: objects.get(key).bytes.length,
          modifiedAt: objects.get(key).modifiedAt,
        }));
    },
    async delete(key) {
      retire(key);
      objects.delete(key);
    },
    async erase(prefix) {
      for (const key of keysUnder(prefix)) objects.delete(key);
      await eraseOldVersions(prefix);
    },
    eraseOldVersions,
    downloadUrl: async (key) => `/downloads/${key}`,
  };
  const everyVersion = () => [
    ...oldVersions,
    ...[...objects].map(([key, { bytes }]) => [key, bytes] as const),
  ];
  return { ...store, everyVersion, keysUnder, keysWith, bytesOf: (key: string) => objects.get(key).bytes };
}
