import { asObject, asString, type JsonObject } from "@trajectory/core";
import type { Context, Format, Mapper, Row, Sink } from "../format.ts";
import { eventIdOf, sessionIdOf } from "../ids.ts";
import { Transcript } from "../transcript.ts";
import { ClaudeEvents, subagentSessionId } from "./events.ts";
import { isConversationRow, isSubagentRow } from "./rows.ts";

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

  constructor(
    opening: JsonObject,
    private readonly context: Context,
    private readonly sink: Sink,
  ) {
    this.#session = this.#start(opening, 1);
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
    if (source) {
      this.#copiedFrom = source;
      transcript.keepInherited(row);
      return;
    }
    if (this.#copiedFrom && isConversationRow(row)) {
      if (!transcript.ids.has("forked")) {
        transcript.add("forked", "session.forked", { parentSessionId: sessionIdOf(this.#copiedFrom) });
      }
      this.#copiedFrom = undefined;
    }
    events.read(row);
  }

  #sourceOf(row: JsonObject): string | undefined {
    const named = asString(asObject(row.forkedFrom).sessionId);
    return named ?? (row.uuid ? this.context.copiedRows?.get(eventIdOf("row", row.uuid)) : undefined);
  }

  #start(row: JsonObject, line: number): Session {
    const id = asString(row.sessionId) ?? "";
    const root = this.context.rootSession ?? sessionIdOf(id);
    const agentId = isSubagentRow(row) ? asString(row.agentId) : undefined;
    const sessionId = this.context.session ?? (agentId ? subagentSessionId(root, agentId) : root);
    const transcript = new Transcript(sessionId, this.sink);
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
