import { asObject, asString, type JsonObject } from "@trajectory/core";
import { CopiedHistory } from "../copied-history.ts";
import type { Context, Format, Mapper, Row, Sink } from "../format.ts";
import { eventIdOf, subagentSessionId } from "../ids.ts";
import type { Resumption } from "../resume/mark.ts";
import { historyMarkOf, ResumedTranscript, resumptionAt, sessionOfAgent } from "../resume/transcript.ts";
import { Transcript } from "../transcript.ts";
import { ClaudeEvents } from "./events.ts";
import { answerKey, blocksOf, isConversationRow, isSubagentRow } from "./rows.ts";

export const claudeCode: Format = {
  name: "Claude Code",
  recognizes: isConversationRow,
  open: (opening, context, sink) => new ClaudeMapper(opening.value, context, sink),
};

interface Session {
  /** Claude Code's own id, which a subagent shares with its parent. */
  id: string;
  transcript: Transcript;
  events: ClaudeEvents;
}

/** Works out which session a row belongs to, and whether it was copied there from another. */
class ClaudeMapper implements Mapper {
  #session: Session;
  readonly #sessions = new Map<string, Session>();
  /** The session that the rows so far were copied from. */
  #copiedFrom: string | undefined;
  readonly #copied = new CopiedHistory();
  readonly #copiedEvents: ClaudeEvents;
  /** The ids of calls that a subagent's file has repeated from its parent. */
  readonly #parentCalls = new Set<unknown>();
  /** The resumed log that this one is, opens with, or is a subagent of. */
  readonly #resumption: Resumption | undefined;

  constructor(
    opening: JsonObject,
    private readonly context: Context,
    private readonly sink: Sink,
  ) {
    this.#resumption =
      resumptionAt(opening, asObject(opening.trajectory).agentSessionId) ?? context.resumedParent;
    this.#session = this.#start(opening, 1);
    this.#copiedEvents = new ClaudeEvents(this.#copied, this.#session.transcript.sessionId);
  }

  read({ line, value: row }: Row): void {
    if (isConversationRow(row) && row.sessionId !== this.#session.id && !this.context.session) {
      // Some releases resume under a new id, in a file that opens with the old session's rows.
      const earlier = this.#sessions.get(asString(row.sessionId) ?? "");
      this.#copiedFrom = earlier ? undefined : this.#session.id;
      this.#session = earlier ?? this.#start(row, line);
    }
    const { transcript, events } = this.#session;
    const source = this.#sourceOf(row);
    transcript.at(line, source ? undefined : row.timestamp);
    transcript.cwd = asString(row.cwd) ?? transcript.cwd;
    if (transcript instanceof ResumedTranscript) {
      if (row.trajectory) {
        this.#history(row, transcript);
        return;
      }
      transcript.begin();
    }
    if (source) {
      this.#copiedFrom = source;
      this.#copiedEvents.read(row);
      this.#copied.storeIn(transcript, row);
      return;
    }
    if (this.#copiedFrom && isConversationRow(row)) {
      if (!transcript.ids.has("forked")) {
        transcript.add("forked", "session.forked", {
          parentSessionId: sessionOfAgent(this.#copiedFrom, this.#resumption),
        });
      }
      this.#copiedFrom = undefined;
    }
    transcript.copying = this.#repeatsParent(row);
    events.read(row);
  }

  /** Reads a row that `session resume` wrote, which repeats what the session holds. */
  #history(row: JsonObject, transcript: ResumedTranscript): void {
    const { eventId, follows } = historyMarkOf(row.trajectory);
    if (eventId) transcript.alias(eventId, eventIdOf("row", row.uuid));
    if (follows) this.#session.events.promptAfter(row.parentUuid, transcript.storedPoint(follows));
  }

  /** A subagent that starts from its parent's conversation, as a side question does, repeats that in its file. */
  #repeatsParent(row: JsonObject): boolean {
    const { parentAnswers } = this.context;
    if (!parentAnswers) return false;
    const blocks = blocksOf(row);
    if (!parentAnswers.has(answerKey(row) ?? ""))
      return blocks.some(({ tool_use_id }) => this.#parentCalls.has(tool_use_id));
    for (const { id } of blocks) if (id) this.#parentCalls.add(id);
    return true;
  }

  #sourceOf(row: JsonObject): string | undefined {
    // A row that `session resume` wrote is a copy in any transcript but the one that it was written to.
    if (row.trajectory && resumptionAt(row, row.sessionId)) return undefined;
    const named = asString(asObject(row.trajectory ?? row.forkedFrom).sessionId);
    return named ?? (row.uuid ? this.context.copiedRows?.get(eventIdOf("row", row.uuid)) : undefined);
  }

  #start(row: JsonObject, line: number): Session {
    const id = asString(row.sessionId) ?? "";
    const root = this.context.rootSession ?? sessionOfAgent(id, this.#resumption);
    const agentId = isSubagentRow(row) ? asString(row.agentId) : undefined;
    const sessionId = this.context.session ?? (agentId ? subagentSessionId(root, agentId) : root);
    const resumption = resumptionAt(row, id);
    const transcript = resumption
      ? new ResumedTranscript(resumption, sessionId, this.sink)
      : new Transcript(sessionId, this.sink);
    transcript.cwd = asString(row.cwd);
    transcript.at(line, row.timestamp);
    transcript.add("created", "session.created", {
      title: agentId && `Subagent ${agentId}`,
      config: { agent: "claude-code", agentVersion: row.version, cwd: row.cwd, gitBranch: row.gitBranch },
      parentSessionId: agentId && root,
    });
    const session = { id, transcript, events: new ClaudeEvents(transcript, agentId ? root : sessionId) };
    this.#sessions.set(id, session);
    return session;
  }
}
