/** The conditions on calls. The session model says what a call does, and which events belong to it. */
import { TrajectoryError } from "../base/errors.ts";
import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import type { LogRecord } from "../events/record.ts";
import { isProposal } from "../events/ruling.ts";
import { textFinder } from "../events/search.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Log } from "../log/log.ts";
import { normalPath, pathMatcher } from "../patterns/paths.ts";
import type { Commit } from "../ports/commits.ts";
import type { Classify } from "../session/action.ts";
import { type Fact, statedFiles } from "../session/facts.ts";
import { SessionFold } from "../session/fold.ts";
import { judge } from "../session/rules.ts";
import { customKindOf, wordOf } from "../session/vocabulary/words.ts";
import type { Hit, SearchQuery } from "./query.ts";

export type CallFacts = Pick<Hit, "tool" | "outcome">;

export interface Selection {
  /** By the seq of the event that is to be listed. */
  calls: Map<number, CallFacts>;
  /** Why that may not be all. */
  problem: TrajectoryError | undefined;
}

/** Stands for the working folder before the session's config has been read. Any relative path may then match. */
const anyFolder = Symbol("any folder");
type Folder = string | undefined | typeof anyFolder;

/** The conditions that an event meets by its own params. */
interface Meets {
  /** The tool and the command. */
  action: boolean;
  path: boolean;
}

const mayJoin = ({ header: { type } }: LogRecord): boolean => type.startsWith("tool.") || type === "custom";
const mayTellOfCalls = (record: LogRecord): boolean =>
  mayJoin(record) || record.header.type.startsWith("session.");
/** A proposal stands for its call until the agent's own log tells of that. */
const isCall = (record: LogRecord): boolean =>
  record.header.type === "tool.call" ||
  (record.header.type === "custom" &&
    (customKindOf(record.event) === "nested_call" || isProposal(record.event)));
const isAbsolute = (path: string): boolean => normalPath(path).startsWith("/");

const tooFarApart = (seq: number): TrajectoryError =>
  new TrajectoryError(
    "too_large",
    "call_not_joined",
    `The session is too large to look through all of it for the call, result or working folder of event ${seq}, so hits may be missing. Search it by text alone, or read its report.`,
  );

export class CallFilter {
  readonly isSet: boolean;
  readonly #isTool: (name: string) => boolean;
  readonly #hasCommand: (commands: string[]) => boolean;
  readonly #hasPath: (paths: string[], folder: Folder) => boolean;
  /** An absolute glob meets a relative path only by way of the agent's working folder. */
  readonly #needsFolder: boolean;

  /** With `callsOnly`, each call is listed once. Otherwise every event of a matching call is. */
  constructor(
    private readonly log: Log,
    private readonly classify: Classify,
    private readonly query: SearchQuery,
    private readonly callsOnly: boolean,
  ) {
    const { tool, command, path, outcome } = query;
    this.isSet = Boolean(tool || command || path || outcome);
    const findCommand = command ? textFinder(command) : undefined;
    const isPath = path ? pathMatcher([path], { anywhere: true }) : undefined;
    this.#isTool = (name) => !tool || wordOf(name) === wordOf(tool);
    this.#hasCommand = (commands) => !findCommand || commands.some((line) => findCommand(line) >= 0);
    this.#needsFolder = path !== undefined && isAbsolute(path.trim());
    this.#hasPath = (paths, folder) =>
      !isPath ||
      paths.some((one) => {
        if (!this.#needsFolder || isAbsolute(one)) return isPath(one);
        return folder === anyFolder || (folder !== undefined && isPath(one, folder));
      });
  }

  /** Whether an event could be listed, as far as it tells by itself. */
  mayList(record: LogRecord): boolean {
    if (!mayJoin(record)) return false;
    if (!this.callsOnly) return true;
    if (isCall(record)) {
      const { action, path } = this.#meets(record, anyFolder);
      return action && path;
    }
    // A result stands in for a call that was never recorded, or whose files only the result names.
    const { tool, command, path } = this.query;
    if (!path) return !tool && !command && record.header.type === "tool.result";
    return record.bytes.includes('"files":') && this.#hasPath(statedFiles(record.event.data), anyFolder);
  }

  /** Which of the events at `seqs` are to be listed. It gives up once the answer is `unwanted`. */
  async select(head: Commit, seqs: readonly number[], unwanted: () => boolean): Promise<Selection> {
    const nearby = {
      first: await this.#reach(head, Math.min(...seqs), true),
      last: await this.#reach(head, Math.max(...seqs), false),
    };
    const selection = await this.#selectIn(nearby, head, seqs, unwanted);
    if (!selection.problem || head.sizeBytes > limits.searchJoinBytesMax) return selection;
    return this.#selectIn({ first: 1, last: head.last }, head, seqs, unwanted);
  }

  /** Goes by the records in `range` alone, and has a problem if one outside it could change the answer. */
  async #selectIn(
    range: SeqRange,
    head: Commit,
    seqs: readonly number[],
    unwanted: () => boolean,
  ): Promise<Selection> {
    const wanted = new Set(seqs);
    const fold = new SessionFold({ classify: this.classify });
    const events: { seq: number; fact: Fact; folder: string | undefined }[] = [];
    const meets = new WeakMap<Fact, Meets>();
    for await (const records of this.log.records(head, range)) {
      if (unwanted()) break;
      for (const record of records.filter(mayTellOfCalls)) {
        const { seq, event } = record;
        const fact = fold.add(event);
        if (!fact) continue;
        if (wanted.has(seq)) events.push({ seq, fact, folder: fold.cwd });
        // Of several accounts of one call, the model keeps one, and gives the call that one's seq.
        const intent = fact.role === "proposal" ? fact.call : fact;
        if (intent.seq === seq && (intent.role === "call" || intent.role === "request"))
          meets.set(intent, this.#meets(record, asString(event.data.cwd) ?? fold.cwd));
      }
    }

    const [cutBefore, cutAfter] = [range.first > 1, range.last < head.last];
    const calls = new Map<number, CallFacts>();
    let problem: TrajectoryError | undefined;
    for (const { seq, fact, folder } of events) {
      const { found, lacks } = this.#judge(seq, fact, meets, folder);
      if (found) calls.set(seq, cutAfter && found.outcome === "no_result" ? { tool: found.tool } : found);
      const lacksFolder = !found && this.#needsFolder && folder === undefined;
      if ((cutAfter && lacks === "result") || (cutBefore && (lacks === "call" || lacksFolder)))
        problem ??= tooFarApart(seq);
    }
    return { calls, problem };
  }

  /** `lacks` names a part of the call that was not seen, if the answer depends on it. */
  #judge(
    seq: number,
    fact: Fact,
    meets: WeakMap<Fact, Meets>,
    folder: string | undefined,
  ): { found?: CallFacts; lacks?: "call" | "result" } {
    const { tool, command, outcome } = this.query;
    const call = fact.role === "call" ? fact : fact.call;
    const intent = call ?? (fact.role === "request" ? fact : undefined);
    const own = intent ? meets.get(intent) : { action: !tool && !command, path: false };
    const needsResult = own?.action && !call?.result && (outcome !== undefined || !own.path);
    const lacks = !intent ? "call" : needsResult ? "result" : undefined;
    const stated = call?.statedPaths ?? (fact.role === "result" ? fact.files : []);
    if (!own?.action || !(own.path || this.#hasPath([...stated], folder))) return { lacks };
    if (this.callsOnly && call && own.path && call.seq !== seq) return {};

    const result = call ? judge(call) : fact.role === "result" ? fact : undefined;
    // As in reports, every failure is an error, whether or not the call ran.
    if (outcome && outcome !== result?.status && !(outcome === "error" && result?.failed)) return { lacks };
    return { found: { tool: intent?.tool, outcome: result?.status }, lacks };
  }

  #meets({ event: { data } }: LogRecord, folder: Folder): Meets {
    const tool = asString(data.tool) ?? "";
    if (!this.#isTool(tool)) return { action: false, path: false };
    const { commands, paths } = this.classify(tool, data.params);
    const path = this.#hasPath([...paths, ...statedFiles(data)], folder);
    return { action: this.#hasCommand(commands), path };
  }

  /** How far from `seq` the other events of its call are looked for. */
  async #reach(head: Commit, seq: number, backwards: boolean): Promise<number> {
    const { searchJoinEventsMax: events, searchJoinBytesMax: bytesMax } = limits;
    const range: SeqRange = backwards
      ? { first: Math.max(1, seq - events), last: seq }
      : { first: seq, last: Math.min(head.last, seq + events) };
    if (head.sizeBytes > bytesMax) {
      let bytes = 0;
      for await (const records of this.log.reader.records(head, range, backwards)) {
        for (const record of records) {
          bytes += record.bytes.length;
          if (bytes > bytesMax) return record.seq;
        }
      }
    }
    return backwards ? range.first : range.last;
  }
}
