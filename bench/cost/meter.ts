import { commitToItem, createJsonTelemetry, rowToItem } from "@trajectory/aws";
import type { Backends, Commit, ObjectStore } from "@trajectory/core/ports";
import { type IndexName, type Row, type RowKey, type RowStore, rowTables } from "@trajectory/core/ports";
import { itemBytes, readUnits, writeUnits } from "./units.ts";

const nothing = {
  logWriteUnits: 0,
  trimWriteUnits: 0,
  rowWriteUnits: 0,
  readUnits: 0,
  dynamodbCalls: 0,
  /** PUT and LIST, which cost the same. */
  s3Puts: 0,
  s3Gets: 0,
  sqsMessages: 0,
  signatures: 0,
  logBytes: 0,
};

export type Usage = typeof nothing;

const commitBytes = (commit: Commit): number => itemBytes(commitToItem(commit));
const rowBytes = (row: Row | undefined): number => (row ? itemBytes(rowToItem(row)) : 0);
const total = <T>(items: readonly T[], size: (item: T) => number): number =>
  items.reduce((sum, item) => sum + size(item), 0);

/** What changing a row costs in the indexes: an entry that moves is deleted and written again. */
function indexWriteUnits(before: Row | undefined, after: Row | undefined): number {
  return total(Object.keys(rowTables.catalog) as IndexName[], (name) => {
    const [from, to] = [before?.indexes?.[name], after?.indexes?.[name]];
    const whole = rowTables.catalog[name] === "rows";
    const units = (row: Row | undefined): number =>
      row?.indexes?.[name] ? writeUnits(whole ? rowBytes(row) : 0) : 0;
    if (from?.partition !== to?.partition || from?.sort !== to?.sort) return units(before) + units(after);
    return whole ? Math.max(units(before), units(after)) : 0;
  });
}

/** Counts what AWS would bill for the calls that pass through it. */
export class Meter {
  usage: Usage = { ...nothing };
  /** The sizes of the commits in the log table. */
  readonly #commits = new Map<string, number>();
  readonly #rows = new Map<string, Row>();

  /** Storage adds 100 bytes to each item. */
  get logTableBytes(): number {
    return total([...this.#commits.values()], (bytes) => bytes + 100);
  }

  /** What was used since the last call of this. */
  take(): Usage {
    const { usage } = this;
    this.usage = { ...nothing };
    return usage;
  }

  readonly wrap = (backends: Backends): Backends => ({
    ...backends,
    ...this.#log(backends),
    catalog: this.#table("catalog", backends.catalog),
    control: this.#table("control", backends.control),
    ledger: this.#table("ledger", backends.ledger),
    data: this.#bucket(backends.data),
    exports: this.#bucket(backends.exports),
    checkpoints: this.#bucket(backends.checkpoints),
    queue: {
      send: (queue, tasks, delay) =>
        this.#add("sqsMessages", tasks.length, backends.queue.send(queue, tasks, delay)),
    },
    signer: {
      publicKey: () => backends.signer.publicKey(),
      sign: (message) => this.#add("signatures", 1, backends.signer.sign(message)),
    },
    telemetry: {
      ...createJsonTelemetry((line) => this.#add("logBytes", line.length, undefined)),
      alarm: backends.telemetry.alarm,
    },
  });

  #add<T>(what: keyof Usage, amount: number, result: T): T {
    this.usage[what] += amount;
    if (what.endsWith("Units")) this.usage.dynamodbCalls++;
    return result;
  }

  #log({ commits, commitEraser }: Backends): Pick<Backends, "commits" | "commitEraser"> {
    return {
      commits: {
        put: async (commit) => {
          const outcome = await commits.put(commit);
          if (outcome === "stored")
            this.#commits.set(`${commit.sessionId} ${commit.first}`, commitBytes(commit));
          return this.#add("logWriteUnits", writeUnits(commitBytes(commit)), outcome);
        },
        query: async (query) => {
          const page = await commits.query(query);
          return this.#add("readUnits", readUnits(total(page.commits, commitBytes)), page);
        },
      },
      commitEraser: {
        delete: (sessionId, first) => {
          const bytes = this.#commits.get(`${sessionId} ${first}`) ?? 0;
          this.#commits.delete(`${sessionId} ${first}`);
          return this.#add("trimWriteUnits", writeUnits(bytes), commitEraser.delete(sessionId, first));
        },
      },
    };
  }

  #table(name: string, store: RowStore): RowStore {
    const written = ({ partition, sort }: RowKey, after: Row | undefined): number => {
      const key = `${name} ${partition} ${sort}`;
      const before = this.#rows.get(key);
      if (after) this.#rows.set(key, after);
      else this.#rows.delete(key);
      return writeUnits(Math.max(rowBytes(before), rowBytes(after))) + indexWriteUnits(before, after);
    };
    return {
      get: async (key) => {
        const row = await store.get(key);
        return this.#add("readUnits", readUnits(rowBytes(row)), row);
      },
      put: async (row) => {
        const outcome = await store.put(row);
        return this.#add(
          "rowWriteUnits",
          outcome === "stored" ? written(row, row) : writeUnits(rowBytes(row)),
          outcome,
        );
      },
      delete: (key, version) =>
        this.#add("rowWriteUnits", written(key, undefined), store.delete(key, version)),
      query: async (query) => {
        const page = await store.query(query);
        return this.#add("readUnits", readUnits(total(page.rows, rowBytes)) / (query.index ? 2 : 1), page);
      },
    };
  }

  /** Deletes are free. */
  #bucket(store: ObjectStore): ObjectStore {
    return {
      create: (key, body) => this.#add("s3Puts", 1, store.create(key, body)),
      replace: (key, body) => this.#add("s3Puts", 1, store.replace(key, body)),
      list: (prefix, after) => this.#add("s3Puts", 1, store.list(prefix, after)),
      erase: (prefix) => this.#add("s3Puts", 1, store.erase(prefix)),
      get: (key, range) => this.#add("s3Gets", 1, store.get(key, range)),
      delete: (key) => store.delete(key),
      downloadUrl: (key, options) => store.downloadUrl(key, options),
    };
  }
}
