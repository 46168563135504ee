/** The conditions on calls. The session model says what a call does, and which events belong to it. */
import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import type { LogRecord } from "../events/record.ts";
import { textFinder } from "../events/search.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Log } from "../log/log.ts";
import { pathMatcher } from "../patterns/paths.ts";
import type { Commit } from "../ports/commits.ts";
import type { Classify } from "../session/action.ts";
import { type Fact, statedFiles } from "../session/facts.ts";
import { SessionFold } from "../session/fold.ts";
import { judge } from "../session/rules.ts";
import { customKindOf, wordOf } from "../session/vocabulary/words.ts";
import type { Hit, SearchQuery } from "./query.ts";

export type CallFacts = Pick<Hit, "tool" | "outcome">;

/** The conditions that an event meets by its own params. */
interface Meets {
  /** The tool and the command. */
  action: boolean;
  path: boolean;
}

const mayJoin = ({ header: { type } }: LogRecord): boolean => type.startsWith("tool.") || type === "custom";
const isCall = (record: LogRecord): boolean =>
  record.header.type === "tool.call" ||
  (record.header.type === "custom" && customKindOf(record.event) === "nested_call");

export class CallFilter {
  readonly isSet: boolean;
  readonly #isTool: (name: string) => boolean;
  readonly #hasCommand: (commands: string[]) => boolean;
  readonly #hasPath: (paths: string[]) => boolean;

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
    this.#hasPath = (paths) => !isPath || paths.some((one) => isPath(one));
  }

  /** Whether an event could be listed, as far as it tells by itself. */
  mayList(record: LogRecord): boolean {
    if (!mayJoin(record)) return false;
    if (!this.callsOnly) return true;
    if (isCall(record)) {
      const { action, path } = this.#meets(record);
      return action && path;
    }
    // A result stands in for a call that was never recorded, or whose files only the result names.
    const { tool, command, path } = this.query;
    if (!path) return !tool && !command && record.header.type === "tool.result";
    return record.bytes.includes('"files":') && this.#hasPath(statedFiles(record.event.data));
  }

  /** Those of the events at `seqs` that are to be listed, by seq. It gives up once the answer is `unwanted`. */
  async select(
    head: Commit,
    seqs: readonly number[],
    unwanted: () => boolean,
  ): Promise<Map<number, CallFacts>> {
    const wanted = new Set(seqs);
    const fold = new SessionFold({ classify: this.classify });
    const facts = new Map<number, Fact>();
    const meets = new WeakMap<Fact, Meets>();
    const range = {
      first: await this.#reach(head, Math.min(...seqs), true),
      last: await this.#reach(head, Math.max(...seqs), false),
    };
    for await (const records of this.log.records(head, range)) {
      if (unwanted()) break;
      for (const record of records.filter(mayJoin)) {
        const fact = fold.add(record.event);
        if (fact && wanted.has(record.seq)) facts.set(record.seq, fact);
        // Of two accounts of one call, the model keeps one, and gives the call that one's seq.
        if (fact?.seq === record.seq && (fact.role === "call" || fact.role === "request"))
          meets.set(fact, this.#meets(record));
      }
    }
    const selected = new Map<number, CallFacts>();
    for (const [seq, fact] of facts) {
      const found = this.#judge(seq, fact, meets);
      if (found) selected.set(seq, found);
    }
    return selected;
  }

  #judge(seq: number, fact: Fact, meets: WeakMap<Fact, Meets>): CallFacts | undefined {
    const call = fact.role === "call" ? fact : fact.call;
    const intent = call ?? (fact.role === "request" ? fact : undefined);
    const own = intent ? meets.get(intent) : { action: !this.query.tool && !this.query.command, path: false };
    const stated = call?.statedPaths ?? (fact.role === "result" ? fact.files : []);
    if (!own?.action || !(own.path || this.#hasPath([...stated]))) return undefined;
    if (this.callsOnly && call && own.path && call.seq !== seq) return undefined;

    const result = call ? judge(call) : fact.role === "result" ? fact : undefined;
    const { outcome } = this.query;
    // As in reports, every failure is an error, whether or not the call ran.
    if (outcome && outcome !== result?.status && !(outcome === "error" && result?.failed)) return undefined;
    return { tool: intent?.tool, outcome: result?.status };
  }

  #meets({ event: { data } }: LogRecord): Meets {
    const tool = asString(data.tool) ?? "";
    if (!this.#isTool(tool)) return { action: false, path: false };
    const { commands, paths } = this.classify(tool, data.params);
    return { action: this.#hasCommand(commands), path: this.#hasPath([...paths, ...statedFiles(data)]) };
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
