import { commitToItem, createJsonTelemetry, rowToItem } from "@trajectory/aws";
import { trailId } from "@trajectory/core/events";
import type { Backends, Commit, ObjectStore } from "@trajectory/core/ports";
import { type IndexName, type Row, type RowKey, type RowStore, rowTables } from "@trajectory/core/ports";
import { assumed, noUsage, type Usage } from "./prices.ts";
import { itemBytes, readUnits, writeUnits } from "./units.ts";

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

/** Storage adds 100 bytes to each item, and to each of its entries in an index. */
const storedOverheadBytes = 100;

function storedBytes(row: Row): number {
  const indexes = Object.keys(row.indexes ?? {}) as IndexName[];
  const keysBytes = rowBytes({ ...row, body: "" });
  const indexBytes = total(indexes, (name) =>
    rowTables.catalog[name] === "rows" ? rowBytes(row) : keysBytes,
  );
  return rowBytes(row) + indexBytes + storedOverheadBytes * (1 + indexes.length);
}

/** Counts what AWS would bill for the calls that pass through it. */
export class Meter {
  usage: Usage = { ...noUsage };
  /** The sizes of the commits in the log table. */
  readonly #commits = new Map<string, number>();
  readonly #rows = new Map<string, Row>();
  #underWay = 0;

  /** The commits in the log table, apart from the trail's, which is never trimmed. */
  get sessionCommits(): number {
    return [...this.#commits.keys()].filter((key) => !key.startsWith(`${trailId} `)).length;
  }

  /** What all the tables and their indexes hold. */
  get tableBytes(): number {
    return (
      total([...this.#commits.values()], (bytes) => bytes + storedOverheadBytes) +
      total([...this.#rows.values()], storedBytes)
    );
  }

  /** What was used since the last call of this. */
  take(): Usage {
    const { usage } = this;
    this.usage = { ...noUsage };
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

  /** A call that starts while n others are under way adds 1/(n + 1) of its time. */
  async #wait<T>(callMs: number, call: Promise<T>): Promise<T> {
    this.usage.waitMs += callMs / ++this.#underWay;
    try {
      return await call;
    } finally {
      this.#underWay--;
    }
  }

  #dynamodb = <T>(call: Promise<T>): Promise<T> => this.#wait(assumed.dynamodbCallMs, call);

  /** An upload reads from storage as it goes and a listing is read lazily, so an S3 call is counted by itself. */
  #s3<T>(what: "s3Puts" | "s3Gets", result: T): T {
    this.usage.waitMs += assumed.s3CallMs;
    return this.#add(what, 1, result);
  }

  #log({ commits, commitEraser }: Backends): Pick<Backends, "commits" | "commitEraser"> {
    return {
      commits: {
        put: async (commit) => {
          const outcome = await this.#dynamodb(commits.put(commit));
          if (outcome === "stored")
            this.#commits.set(`${commit.sessionId} ${commit.first}`, commitBytes(commit));
          return this.#add("logWriteUnits", writeUnits(commitBytes(commit)), outcome);
        },
        query: async (query) => {
          const page = await this.#dynamodb(commits.query(query));
          return this.#add("readUnits", readUnits(total(page.commits, commitBytes)), page);
        },
      },
      commitEraser: {
        delete: (sessionId, first) => {
          const bytes = this.#commits.get(`${sessionId} ${first}`) ?? 0;
          this.#commits.delete(`${sessionId} ${first}`);
          return this.#add(
            "trimWriteUnits",
            writeUnits(bytes),
            this.#dynamodb(commitEraser.delete(sessionId, first)),
          );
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
        const row = await this.#dynamodb(store.get(key));
        return this.#add("readUnits", readUnits(rowBytes(row)), row);
      },
      put: async (row) => {
        const outcome = await this.#dynamodb(store.put(row));
        return this.#add(
          "rowWriteUnits",
          outcome === "stored" ? written(row, row) : writeUnits(rowBytes(row)),
          outcome,
        );
      },
      delete: (key, version) =>
        this.#add("rowWriteUnits", written(key, undefined), this.#dynamodb(store.delete(key, version))),
      query: async (query) => {
        const page = await this.#dynamodb(store.query(query));
        return this.#add("readUnits", readUnits(total(page.rows, rowBytes)) / (query.index ? 2 : 1), page);
      },
    };
  }

  /** Deletes are free. */
  #bucket(store: ObjectStore): ObjectStore {
    return {
      create: (key, body) => this.#s3("s3Puts", store.create(key, body)),
      replace: (key, body) => this.#s3("s3Puts", store.replace(key, body)),
      list: (prefix, after) => this.#s3("s3Puts", store.list(prefix, after)),
      eraseOldVersions: (prefix) => this.#s3("s3Puts", store.eraseOldVersions(prefix)),
      erase: (prefix) => this.#s3("s3Puts", store.erase(prefix)),
      get: (key, range) => this.#s3("s3Gets", store.get(key, range)),
      delete: (key) => store.delete(key),
      downloadUrl: (key, options) => store.downloadUrl(key, options),
    };
  }
}
