import { asArray, asObject, asString, type JsonObject } from "@trajectory/core";
import { sessionIdPattern } from "@trajectory/core/events";
import { CopiedHistory } from "../copied-history.ts";
import type { Context, Format, Mapper, Row, Sink } from "../format.ts";
import { digest, sessionIdOf } from "../ids.ts";
import { eventOfMessage } from "../resume/dsh.ts";
import { resumptionOf } from "../resume/mark.ts";
import { ResumedTranscript } from "../resume/transcript.ts";
import { Transcript, timeOf } from "../transcript.ts";
import { DshEvents, deltaTypes, recordOf } from "./events.ts";
import { endsSeed, Seed } from "./seed.ts";
import { Surface } from "./surface.ts";

export const dsh: Format = {
  name: "DeepSeek Harness",
  recognizes: (value) => value.type === "session" && typeof value.version === "number",
  open: (header, context, sink) => new DshMapper(header, context, sink),
};

/** The log's own id. A header with neither a usable id nor a time holds a placeholder, so its hash is added. */
function agentSessionId(header: JsonObject): string {
  const id = asString(header.id) ?? "";
  const distinct = sessionIdPattern.test(id) || (id !== "" && timeOf(header.createdAt) !== undefined);
  return distinct ? id : `${id} ${digest(header)}`;
}

/** Checks the numbering of a log's rows, and sets aside those that it inherited. */
class DshMapper implements Mapper {
  readonly #transcript: Transcript;
  readonly #events: DshEvents;
  readonly #copied = new CopiedHistory();
  readonly #copiedEvents: DshEvents;
  readonly #seed: Seed;
  /** A fork's compaction may replace rows that it copied, so both kinds of row are on one surface. */
  readonly #surface = new Surface();
  readonly #undecided: { row: JsonObject; seq: number }[] = [];
  #nextSeq = 0;
  #line = 1;

  constructor(
    private readonly header: Row,
    private readonly context: Context,
    sink: Sink,
  ) {
    const id = agentSessionId(header.value);
    const resumption = resumptionOf(id);
    const sessionId = context.session ?? this.#sessionId(id);
    this.#transcript = resumption
      ? new ResumedTranscript(resumption, sessionId, sink)
      : new Transcript(sessionId, sink);
    this.#transcript.cwd = asString(header.value.cwd);
    this.#seed = new Seed(header.value);
    this.#events = new DshEvents(this.#transcript, id, header.value.origin === "subagent", this.#surface);
    this.#copiedEvents = new DshEvents(this.#copied, id, false, this.#surface);
    this.#start(header.value);
  }

  read(row: Row): void {
    if (row === this.header) return;
    const { line, value } = row;
    this.#line = line;
    this.#transcript.at(line, undefined);
    const seq = this.#number(value);
    const origin = this.#seed.originOf(value, seq);
    if (origin === "undecided") this.#undecided.push({ row: value, seq });
    else if (origin === "own") {
      this.end();
      this.#own(value, seq);
    } else {
      const earlier = endsSeed(value) ? this.#undecided.splice(0) : [];
      for (const inherited of [...earlier, { row: value, seq }]) this.#inherit(inherited.row, inherited.seq);
    }
  }

  end(): void {
    for (const { row, seq } of this.#undecided.splice(0)) this.#own(row, seq);
  }

  /** A resumed log's seed repeats what the session holds. A compaction may yet keep some of those events. */
  #history({ type, data, surfaceOp }: JsonObject, seq: number, transcript: ResumedTranscript): void {
    const eventId = type !== "tool/result" && eventOfMessage(asObject(asObject(data).message ?? data).id);
    if (surfaceOp) this.#surface.append(seq, eventId ? transcript.alias(eventId) : undefined);
  }

  #inherit(row: JsonObject, seq: number): void {
    if (this.#transcript instanceof ResumedTranscript) this.#history(row, seq, this.#transcript);
    else if (!deltaTypes.has(asString(row.type) ?? "")) {
      this.#copiedEvents.read(row, seq);
      this.#copied.storeIn(this.#transcript, recordOf(row));
    }
  }

  #own(row: JsonObject, seq: number): void {
    this.#transcript.at(this.#line, row.time ?? row.time0);
    if (this.#transcript instanceof ResumedTranscript) this.#transcript.begin();
    this.#events.read(row, seq);
  }

  #sessionId(agentId: string): string {
    const id = resumptionOf(agentId)?.sessionId ?? agentId;
    return sessionIdOf(this.context.rootSession ? `${this.context.rootSession}.${id}` : id);
  }

  #start({ createdAt, cwd, agentPreset, origin, parentSession, delegationDepth }: JsonObject): void {
    const parent = asString(parentSession);
    const parentSessionId =
      parent && ((delegationDepth === 1 && this.context.rootSession) || this.#sessionId(parent));
    this.#transcript.at(1, createdAt);
    this.#transcript.add("created", "session.created", {
      config: { agent: "deepseek-harness", cwd, agentPreset },
      parentSessionId: origin === "subagent" ? parentSessionId : undefined,
    });
    if (parentSessionId && (this.#seed.exists || origin !== "subagent")) {
      this.#transcript.add("forked", "session.forked", { parentSessionId });
    }
  }

  /** Returns a row's `seq`. Two processes that write one log repeat numbers, and both versions are kept. */
  #number(row: JsonObject): number {
    const given = row.seq ?? row.seq0;
    const seq = typeof given === "number" ? given : this.#nextSeq;
    if (seq < this.#nextSeq) {
      this.#transcript.damage(`repeats seq ${seq} after seq ${this.#nextSeq - 1}; both versions are kept`);
    }
    const data = asObject(row.data);
    const packed = row.seq0 === undefined ? 1 : asArray(data.texts ?? data.args).length;
    this.#nextSeq = seq + packed;
    return seq;
  }
}
