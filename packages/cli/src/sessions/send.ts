import { asString, isKind, minuteMs, secondMs, TrajectoryError } from "@trajectory/core";
import { contentText } from "@trajectory/core/session";
import type { SessionHandle } from "@trajectory/sdk";
import type { Command } from "commander";
import { connect, serverUrl } from "../connection.ts";
import { ownCommandLine } from "../own-command.ts";
import { printResult, warn } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { parseDuration, UsageError } from "../usage.ts";

const waitMsDefault = 5 * minuteMs;

export function addSendCommand(session: Command): void {
  session
    .command("send")
    .description("send a message to the agent that listens to a session")
    .argument("<session>")
    .argument("<text>")
    .option("--wait [time]", "wait for the agent's next message, and print it (default: 5m)", parseDuration)
    .action(runSend);
}

async function runSend(
  id: string,
  text: string,
  { wait }: { wait?: number | true },
  command: Command,
): Promise<void> {
  if (text.trim() === "") throw new UsageError("The message is empty.");
  const session = connect(command).session(id);
  // This also refuses an unknown session, which an append would create.
  const listener = await session.getListener();
  const message = await session.send(text);
  const resume = listener ? null : await resumeCommand(session, serverUrl(command));
  if (resume) {
    warn(
      `No agent is known to be listening to ${id}. The message is recorded. To continue in an agent, run:\n  ${resume}`,
    );
  }
  const sent = { sessionId: id, eventId: message.id, seq: message.seq, listener, resumeCommand: resume };
  if (wait === undefined) {
    const taker = listener ? ` ${listener.agent} is listening, as ${listener.actor}.` : "";
    return printResult(command, sent, () => `Sent ${message.id} to ${id}.${taker}`);
  }
  const seconds = (wait === true ? waitMsDefault : wait) / secondMs;
  const answer = await withProgress("Waiting for an answer", () =>
    session.waitForAnswer(message, { wait: seconds }),
  ).catch((error: unknown) => {
    if (!isKind(error, "not_found") || error.code !== "timeout") throw error;
    throw new TrajectoryError(
      error.kind,
      error.code,
      `${error.message} The message is recorded as ${message.id}.`,
    );
  });
  printResult(command, { ...sent, answer }, () => contentText(answer.data.content));
}

/** Continues in the agent that recorded the session, if that is one that can be resumed. */
async function resumeCommand(session: SessionHandle, url: string): Promise<string> {
  const recordedBy = asString((await session.getState()).config.agent);
  const agent = recordedBy === "codex" || recordedBy === "claude-code" ? recordedBy : "dsh";
  return ownCommandLine("session", "resume", session.id, "--agent", agent, "--url", url);
}
