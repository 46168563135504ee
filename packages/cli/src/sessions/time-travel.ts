import { formatCount, stringifyJson } from "@trajectory/core";
import { contentText } from "@trajectory/core/session";
import type { ContextFormat, JsonObject, SessionContext, SessionState } from "@trajectory/sdk";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { printResult } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { cellText, fields, table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { choiceOption, parseCount } from "../usage.ts";
import { approvalColumns } from "./approvals.ts";
import { indent } from "./event-line.ts";
import { resolveEvent } from "./event-reference.ts";
import { addResumeCommand } from "./resume.ts";

export function addTimeTravelCommands(session: Command): void {
  session
    .command("fork")
    .description("copy a session up to an event, as a new session")
    .argument("<session>")
    .requiredOption("--after-event <event>", "the last event that the fork inherits, by id or seq")
    .option("--id <session>", "the new session's id")
    .action(async (id: string, options: { afterEvent: string; id?: string }, command: Command) => {
      const parent = connect(command).session(id);
      const afterEvent = await resolveEvent(parent, options.afterEvent);
      const fork = await withProgress(`Forking ${id}`, () => parent.fork({ ...options, afterEvent }));
      printResult(command, fork, () => `Forked ${id} after ${afterEvent} as ${fork.id}`);
    });
  addResumeCommand(session);
  session
    .command("restore")
    .description("go on from an earlier event, deleting nothing")
    .argument("<session>")
    .requiredOption("--to-event <event>", "the event to go on from, by id or seq")
    .option("--expected-seq <seq>", "refuse unless this is still the newest event's seq", parseCount)
    .action(async (id: string, options: { toEvent: string; expectedSeq?: number }, command: Command) => {
      const handle = connect(command).session(id);
      const toEvent = await resolveEvent(handle, options.toEvent);
      const result = await handle.restore({ ...options, toEvent });
      printResult(command, result, () => `Restored ${id} to ${toEvent}. Nothing was deleted.`);
    });
  session
    .command("state")
    .description("print the config, pending approvals, open calls and counters at an event")
    .argument("<session>")
    .option("--at <event>", "the event, by id or seq (default: the newest)")
    .action(async (id: string, options: { at?: string }, command: Command) => {
      const handle = connect(command).session(id);
      const at = options.at && (await resolveEvent(handle, options.at));
      printResult(command, await withProgress(`Reading ${id}`, () => handle.getState({ at })), describeState);
    });
  session
    .command("context")
    .description("print the conversation at an event, as messages for a model")
    .argument("<session>")
    .option("--at <event>", "the event, by id or seq (default: the newest)")
    .addOption(
      choiceOption("--format <api>", "the API whose message format to use", [
        "openai",
        "anthropic",
        "ai-sdk",
        "responses",
      ]).default("openai"),
    )
    .action(async (id: string, options: { at?: string; format: ContextFormat }, command: Command) => {
      const handle = connect(command).session(id);
      const at = options.at && (await resolveEvent(handle, options.at));
      const context = await withProgress(`Reading ${id}`, () => handle.getContext({ ...options, at }));
      printResult(command, context, describeContext);
    });
}

function describeState(state: SessionState): string {
  const { pendingApprovals, openCalls } = state;
  const calls = table(openCalls, [
    { title: "CALL", value: ({ id }) => id },
    { title: "TIME", value: ({ timestamp }) => formatTime(timestamp) },
    { title: "TOOL", value: ({ tool }) => tool, charsMax: 40 },
  ]);
  return [
    fields([
      ["Session", state.sessionId],
      ["At", `${state.eventId} (seq ${state.seq})`],
      ["Config", stringifyJson(state.config)],
    ]),
    fields(Object.entries(state.counters).map(([name, count]) => [name, formatCount(count)])),
    pendingApprovals.length > 0
      ? `Pending approvals:\n${table(pendingApprovals, approvalColumns)}`
      : "No pending approvals.",
    openCalls.length > 0 ? `Calls with no result:\n${calls}` : "Every call has its result.",
  ].join("\n\n");
}

function describeContext({ system, messages }: SessionContext): string {
  const opening: JsonObject[] = system ? [{ role: "system", content: system }] : [];
  const blocks = [...opening, ...messages].map(({ role, content, ...rest }) => {
    const parts = [
      content && contentText(content),
      Object.keys(rest).some((name) => name !== "type") && stringifyJson(rest),
    ];
    return `${cellText(contentText(role ?? rest.type))}:\n${indent(parts.filter(Boolean).join("\n"), 2)}`;
  });
  return blocks.join("\n\n") || "No messages.";
}
