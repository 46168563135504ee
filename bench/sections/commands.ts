import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { stringifyJson } from "@trajectory/core";
import { runCommand } from "../command.ts";
import type { CorpusEvent } from "../corpus.ts";
import { rounded, type Section } from "../figures.ts";
import { withServer } from "../server.ts";

/** An event as the row that Claude Code would have written for it. */
function transcriptRow({ id, type, data }: CorpusEvent, position: number): string {
  const blocks: Record<string, unknown> = {
    "tool.call": { type: "tool_use", id, name: data.tool, input: data.params },
    "tool.result": { type: "tool_result", tool_use_id: data.toolCallId, content: data.result },
  };
  const role = type === "user.message" || type === "tool.result" ? "user" : "assistant";
  const message = {
    id: `msg_${position}`,
    role,
    content: [blocks[type] ?? { type: "text", text: data.content }],
  };
  const timestamp = new Date(Date.UTC(2026, 3, 1) + position * 1000).toISOString();
  return `${stringifyJson({ type: role, uuid: `row-${position}`, parentUuid: position > 0 ? `row-${position - 1}` : null, sessionId: "big", cwd: "/project", timestamp, message })}\n`;
}

/** Imports a large transcript with the real command, then seals, pulls and verifies the session that it made. */
export const commands: Section = ({ corpus, scale }) =>
  withServer({}, async (server, data) => {
    const transcript = join(data, "big.jsonl");
    let bytes = 0;
    for (let rows = 0; bytes < 200e6 * scale; rows += 1000) {
      const text = corpus
        .slice(rows, 1000)
        .map((event, offset) => transcriptRow(event, rows + offset))
        .join("");
      await appendFile(transcript, text);
      bytes += Buffer.byteLength(text);
    }
    const online = (...args: string[]): ReturnType<typeof runCommand> =>
      runCommand(...args, "--url", server.url);
    const imported = await online("import", transcript);
    const events = (await server.runtime.log.open("big")).last;
    await online("job", "run", "seal");
    await online("session", "pull", "big", "--output", data);
    const key = (await online("ledger", "key")).stdout.trim();
    const verified = await runCommand("verify", join(data, "big"), "--verifier-key", key, "--require-sealed");
    const detail = `${rounded(events)} events in ${rounded(imported.ms / 1000)} s`;
    return [
      {
        measure: `Importing a transcript of ${rounded(bytes / 1e6)} MB, peak memory`,
        value: imported.peakMegabytes,
        unit: " MB",
        mark: { atMost: 256 },
        detail,
      },
      {
        measure: "Verifying it offline, start-up included",
        value: (events * 1000) / verified.ms,
        unit: " events/s",
        mark: { atLeast: 100_000 },
      },
    ];
  });
