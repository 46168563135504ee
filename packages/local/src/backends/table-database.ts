import { randomBytes } from "node:crypto";
import { readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { TrajectoryError } from "@trajectory/core";
import { ClassicLevel, type ValueIteratorOptions } from "classic-level";
import { flushFolder } from "./files.ts";
import { folderFault } from "./folder-fault.ts";

export type Change = { type: "put"; key: string; value: unknown } | { type: "del"; key: string };
export type KeyRange = ValueIteratorOptions<string, unknown>;

/** Room that must be free, beyond what reopening rewrites, before the database takes writes again. */
const spareBytes = 256 * 1024;

/**
 * The LevelDB that holds every table. A write resolves once it is on disk, and LevelDB shows it to no reader before
 * then. Writes that arrive during one flush share the next.
 */
export class TableDatabase {
  readonly #level: ClassicLevel<string, unknown>;
  #nextGroup: { changes: Change[]; written: Promise<void> } | undefined;
  #writing: Promise<unknown> = Promise.resolve();
  /**
   * Why writes are refused until `reopen`. A failed write can leave half a record in LevelDB's log. LevelDB would go
   * on appending after it, and then drop those later records the next time that it opened.
   */
  #fault: TrajectoryError | undefined;

  private constructor(
    private readonly data: string,
    private readonly flush: boolean,
  ) {
    this.#level = new ClassicLevel(join(data, "tables"), { valueEncoding: "json" });
  }

  static async open(data: string, flush: boolean): Promise<TableDatabase> {
    const database = new TableDatabase(data, flush);
    await database.#level.open();
    await flushFolder(data);
    return database;
  }

  get canWrite(): boolean {
    return this.#fault === undefined;
  }

  get canRead(): boolean {
    return this.#level.status === "open";
  }

  get(key: string): Promise<unknown> {
    return this.#level.get(key).catch((error: unknown) => this.#failRead(error));
  }

  async *values(range: KeyRange): AsyncIterable<unknown> {
    try {
      yield* this.#level.values(range);
    } catch (error) {
      this.#failRead(error);
    }
  }

  keys(range: KeyRange): AsyncIterable<string> {
    return this.#level.keys(range);
  }

  /** Changes that are made in one synchronous run of code are stored together or not at all. */
  write(change: Change): Promise<void> {
    if (!this.#nextGroup) {
      const changes: Change[] = [];
      const written = this.#writing.then(() => {
        this.#nextGroup = undefined;
        return this.#store(changes);
      });
      this.#writing = written.catch(() => undefined);
      this.#nextGroup = { changes, written };
    }
    this.#nextGroup.changes.push(change);
    return this.#nextGroup.written;
  }

  /**
   * Whether `reopen` is likely to succeed. Opening rewrites LevelDB's logs and manifest, and a database that failed
   * to open serves no reads either. Only a real write also tells of a quota or a read-only disk.
   */
  async hasRoomToReopen(): Promise<boolean> {
    const { location } = this.#level;
    const probe = join(this.data, "tmp", "room");
    try {
      let bytes = spareBytes;
      for (const name of await readdir(location))
        if (/\.log$|^MANIFEST/.test(name)) bytes += (await stat(join(location, name))).size;
      // Random, because some file systems compress.
      await writeFile(probe, randomBytes(bytes), { flush: true });
      return true;
    } catch (error) {
      this.#fault = folderFault(this.data, error);
      return false;
    } finally {
      await rm(probe, { force: true }).catch(() => undefined);
    }
  }

  /** The write that failed may turn out to be stored, so nothing that was read before may be acted on afterwards. */
  async reopen(): Promise<void> {
    try {
      await this.close();
      await this.#level.open();
      this.#fault = undefined;
    } catch (error) {
      this.#fault = folderFault(this.data, error);
    }
  }

  async close(): Promise<void> {
    await this.#writing;
    await this.#level.close();
  }

  async #store(changes: Change[]): Promise<void> {
    if (this.#fault) throw this.#fault;
    try {
      await this.#level.batch(changes, { sync: this.flush });
      // LevelDB does not flush the name of a log file that it has just begun. On macOS its flush also stops at the
      // drive's cache, which Node's empties.
      if (this.flush) await flushFolder(this.#level.location);
    } catch (error) {
      this.#fault = folderFault(this.data, error);
      throw this.#fault;
    }
  }

  #failRead(error: unknown): never {
    throw (!this.canRead && this.#fault) || folderFault(this.data, error);
  }
}
