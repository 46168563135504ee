/**
 * Events on disk until the server has them. A spool file is a header line and then events, and is named
 * `SESSION-STARTED-NONCE-NUMBER-MACHINE-PID.spool`, so that a session's files sort in recording order.
 */
import { createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { minuteMs, TrajectoryError, unsupportedFormat } from "@trajectory/core";
import type { Chunk, ChunkContent, Destination, Report } from "./chunk.ts";

const formatVersion = 1;
/** A file is written for this long at most, so one that is untouched for far longer is finished, whoever owns it. */
export const fileOpenMsMax = minuteMs;
const fileFinishedMs = 10 * fileOpenMsMax;
const namePattern = /^([0-9a-f]{16})-\d+-[0-9a-f]+-\d+-([0-9a-f]{16})-(\d+)\.spool$/;

const tagOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Names the space of process ids that this process is in. Containers can share a host name and still differ in that. */
function machineTag(): string {
  const namespace = "/proc/self/ns/pid";
  return tagOf(hostname() + (fs.existsSync(namespace) ? fs.readlinkSync(namespace) : ""));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

export interface OpenFile extends Chunk {
  /** When this returns, the text is with the operating system, and outlives the process. */
  write(text: string): void;
  close(): void;
}

/** A spool file that another recorder wrote. */
export interface Leftover extends Chunk {
  path: string;
  sessionTag: string;
  /** Whether nobody will write to it again. An unfinished file may be sent, but only its writer removes it. */
  finished: boolean;
}

export class Spool {
  readonly #folder: string;
  readonly #destination: Destination;
  readonly #report: Report;
  readonly #prefix: string;
  readonly sessionTag: string;
  #machine: string | undefined;
  #files = 0;

  /** Each server has a folder of its own, so that events never go to another. */
  constructor(root: string, baseUrl: string, destination: Destination, report: Report) {
    this.#folder = resolve(root, tagOf(baseUrl));
    this.#destination = destination;
    this.#report = report;
    this.sessionTag = tagOf(String(destination.sessionId));
    // With microseconds, two recorders that start within one millisecond still sort in order.
    const startedMicros = Math.floor((performance.timeOrigin + performance.now()) * 1000);
    this.#prefix = `${this.sessionTag}-${startedMicros}-${randomBytes(4).toString("hex")}`;
  }

  open(): OpenFile {
    this.#machine ??= machineTag();
    const number = String(this.#files++).padStart(9, "0");
    const path = join(this.#folder, `${this.#prefix}-${number}-${this.#machine}-${process.pid}.spool`);
    // The events are not masked until they reach the server, so only this user may read them, and git ignores them.
    const made = fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    if (made) fs.writeFileSync(join(this.#folder, ".gitignore"), "*\n");
    const file = fs.openSync(path, "ax", 0o600);
    let header = `${JSON.stringify({ version: formatVersion, ...this.#destination })}\n`;
    return {
      ...this.#chunk(path),
      write(text) {
        fs.appendFileSync(file, header + text);
        header = "";
      },
      close: () => fs.closeSync(file),
    };
  }

  /** The files of other recorders, each session's in order. */
  leftovers(): Leftover[] {
    if (!fs.existsSync(this.#folder)) return [];
    this.#machine ??= machineTag();
    return fs
      .readdirSync(this.#folder)
      .sort()
      .flatMap((name) => {
        const [, sessionTag, machine, pid] = namePattern.exec(name) ?? [];
        if (!sessionTag || name.startsWith(this.#prefix)) return [];
        const path = join(this.#folder, name);
        const writtenAt = fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
        const finished =
          Date.now() - writtenAt > fileFinishedMs || (machine === this.#machine && !isRunning(Number(pid)));
        const chunk = this.#chunk(path);
        return { ...chunk, path, sessionTag, finished, remove: finished ? chunk.remove : () => undefined };
      });
  }

  #chunk(path: string): Chunk {
    const refused = join(this.#folder, "refused.jsonl");
    return {
      read: () => readFile(path, this.#report),
      remove: () => removeFile(path),
      keepRefused(line) {
        fs.appendFileSync(refused, `${line}\n`, { mode: 0o600 });
        return refused;
      },
    };
  }
}

function readFile(path: string, report: Report): ChunkContent | undefined {
  try {
    // What follows the last newline is an unfinished write, whose `record` call never returned.
    const [header, ...lines] = fs.readFileSync(path, "utf8").split("\n").slice(0, -1);
    if (header === undefined) return undefined;
    const { version, ...destination } = JSON.parse(header) as Destination & { version: unknown };
    if (version !== formatVersion) throw unsupportedFormat(`The spool file ${path}`, version);
    return { destination, lines };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    if (!(error instanceof SyntaxError)) throw error;
    // A power cut can damage a header. The file is set aside, so that the session's later events are not blocked.
    fs.renameSync(path, `${path}.damaged`);
    report(
      new TrajectoryError(
        "corrupt",
        "spool_damaged",
        `A spool file is damaged. It is kept as ${path}.damaged.`,
      ),
    );
    return undefined;
  }
}

/**
 * Removes a file unless another process has already. `rmSync` is not used, because in some releases on Windows it
 * skips a path that is not ASCII.
 */
function removeFile(path: string): void {
  try {
    fs.unlinkSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}
