import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { asString } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import type { Turn } from "@trajectory/core/render";
import type { History } from "./history.ts";
import { markId } from "./mark.ts";
import { type AgentStore, jsonLines } from "./store.ts";

const agent = "deepseek-harness";

/** Writes generation 0, which later releases of the harness migrate. Our rows are the log's seed. */
export const dshStore: AgentStore = {
  agent,
  // The harness keeps images in a store of its own, and a log only names them.
  takesImages: false,
  takesSystemPrompt: () => false,
  takesReasoning: (history, event) => history.agentOf(event) === agent,
  async logOf({ history, sessionId, uuid, now, home, cwd }) {
    const id = markId(sessionId, uuid);
    const rows = new Rows(history, now).all();
    const header = {
      type: "session",
      version: 0,
      id,
      createdAt: now,
      cwd,
      seedLength: rows.length,
      delegationDepth: 0,
    };
    const root = join(home, "sessions");
    const path = join(root, projectFolder(cwd), id, "session.jsonl");
    // The header is a frame of its own.
    function* text(): Generator<Buffer> {
      yield* jsonLines([header]);
      yield* jsonLines(rows);
    }
    return (await isUncompressed(root))
      ? { agentSessionId: id, path, content: text() }
      : { agentSessionId: id, path: `${path}.zstd`, content: zstdFrames(text()) };
  },
};

/** The message ids that we write begin with the id of the event that they repeat. */
export const eventOfMessage = (messageId: unknown): string | undefined =>
  typeof messageId === "string" ? /^(.+)#\d+$/.exec(messageId)?.[1] : undefined;

class Rows {
  readonly #rows: object[] = [];
  #turn = 0;
  #step = 0;
  #open = false;

  constructor(
    private readonly history: History,
    private readonly time: number,
  ) {}

  all(): object[] {
    for (const round of this.history.rounds()) {
      this.#add("turn/start", { turn: ++this.#turn });
      this.#step = 0;
      for (const turn of round) {
        if (!this.#open) this.#add("step/start", { turn: this.#turn, step: ++this.#step });
        this.#open = true;
        if (turn.role === "assistant") this.#answer(turn);
        else this.#prompt(turn);
      }
      this.#endStep();
      this.#add("turn/end", { turn: this.#turn, reason: { kind: "completed" } });
    }
    const { title } = this.history;
    if (title) this.#add("session/title", { title, messageSeqs: [], source: { kind: "user" } });
    return this.#rows;
  }

  #add(type: string, data: object, more = {}): number {
    return this.#rows.push({ type, seq: this.#rows.length, time: this.time, data, ...more }) - 1;
  }

  #message(event: RecordedEvent | undefined, role: string, content: object[], source: object): object {
    return { id: `${event?.id}#${this.#rows.length}`, role, content, source };
  }

  #endStep(): void {
    if (this.#open) this.#add("step/end", { turn: this.#turn, step: this.#step });
    this.#open = false;
  }

  #prompt({ texts }: Turn): void {
    for (const { text, event } of texts) {
      const source =
        event.type === "user.message" ? { kind: "user" } : { kind: "plugin", plugin: "trajectory" };
      this.#add("user/message", this.#message(event, "user", [{ type: "text", text }], source), shown);
    }
  }

  #answer({ thoughts, texts, calls }: Turn): void {
    const { history } = this;
    const place = { turn: this.#turn, step: this.#step };
    const made = calls.map(({ id, name, arguments: json }) => ({ id, name, arguments: json }));
    const content = [
      ...thoughts
        .filter(({ event }) => dshStore.takesReasoning(history, event))
        .map(({ text }) => ({ type: "reasoning", text })),
      ...(texts.length > 0 ? [{ type: "text", text: texts.map(({ text }) => text).join("\n\n") }] : []),
      ...made.map((call) => ({ type: "tool-call", ...call })),
    ];
    const [provider, model] = [history.config.provider, history.config.model].map(
      (name) => asString(name) || "unknown",
    );
    const first = (texts[0] ?? calls[0])?.event;
    const message = this.#message(first, "assistant", content, { kind: "model", provider, model });
    this.#add("assistant/message", { ...place, message }, shown);
    const seqs = made.map(({ id, ...call }) => this.#add("tool/call", { ...place, callId: id, ...call }));
    for (const [at, { id, event, answer }] of calls.entries()) {
      const content = [{ type: "text", text: answer.text }];
      const result = { type: "tool-result", toolCallId: id, content, isError: answer.failed };
      const message = this.#message(event, "user", [result], { kind: "tool", callId: id });
      this.#add("tool/result", { ...place, message }, { ...shown, sourceEventSeqs: [seqs[at]] });
    }
    this.#endStep();
  }
}

/** Marks a row as one that the model is sent. */
const shown = { surfaceOp: "append" };

/** The harness refuses a log that is not in the folder which it derives from the working folder. */
function projectFolder(cwd: string): string {
  const escaped = (unit: string): string =>
    `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const name = cwd
    .replace(/[/\\:]+/g, "-")
    .replace(/[^\w.-]/g, escaped)
    .replace(/^-+/, "");
  return `--${(name || "root").slice(0, 251)}--`;
}

/** The harness refuses to start if its logs are not all compressed or all plain, so we follow the first that is there. */
async function isUncompressed(root: string): Promise<boolean> {
  const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);
  for (const project of await namesIn(root)) {
    for (const session of await namesIn(join(root, project))) {
      const log = join(root, project, session, "session.jsonl");
      if (existsSync(`${log}.zstd`)) return false;
      if (existsSync(log)) return true;
    }
  }
  return false;
}

/** The magic number, no flags, and a window of one block (RFC 8878, section 3.1.1). */
const frameHeader = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38]);
const blockBytesMax = 128 * 1024;

/** A frame of raw blocks for each text. Node 20 has no zstd encoder. */
function* zstdFrames(texts: Iterable<Buffer>): Generator<Buffer> {
  for (const bytes of texts) {
    const parts: Buffer[] = [frameHeader];
    for (let at = 0; at < bytes.length; at += blockBytesMax) {
      const block = bytes.subarray(at, at + blockBytesMax);
      const header = Buffer.alloc(3);
      header.writeUIntLE((block.length << 3) | Number(at + block.length === bytes.length), 0, 3);
      parts.push(header, block);
    }
    yield Buffer.concat(parts);
  }
}
