/** What became of a Codex call. An output has no error flag, but other rows often state the outcome. */
import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { eventIdOf, sessionIdOf } from "../ids.ts";
import { type Decider, decodeArguments, messageData, resultOf, type Transcript } from "../transcript.ts";

type Status = "success" | "error" | "not_run" | "unknown";

/** What a notification says about a call that has ended. */
interface Ending {
  status: Status;
  /** The tool and params to record if the call was made by a script, and so has no row of its own. */
  tool: string;
  params?: Json;
  files?: string[];
  subagentSessionId?: string;
}

const endedStatuses = new Map<unknown, Status>([
  ["completed", "success"],
  ["failed", "error"],
  ["declined", "not_run"],
]);

function statedStatus({ status, success, exit_code, error, result }: JsonObject): Status {
  const named = endedStatuses.get(status);
  if (named === "not_run") return named;
  const { Ok, Err, isError = asObject(Ok).isError } = asObject(result);
  const failed = success === false || (exit_code ?? 0) !== 0 || error || Err !== undefined || isError;
  if (failed) return "error";
  return named ?? (success === true || exit_code === 0 || Ok !== undefined ? "success" : "unknown");
}

/** Each kind of ending has two names: a notification's, and that of an item in a paginated rollout. */
function endingOf(type: string, end: JsonObject): Ending | undefined {
  const status = statedStatus(end);
  switch (type) {
    case "patch_apply_end":
    case "FileChange": {
      const files = Object.entries(asObject(end.changes)).flatMap(([path, change]) => {
        const { move_path = asObject(asObject(change).update).move_path } = asObject(change);
        return [path, asString(move_path) ?? []].flat();
      });
      return { status, tool: "apply_patch", files: files.length > 0 ? files : undefined };
    }
    case "exec_command_end":
    case "CommandExecution":
      // A command typed after `!` is the user's, and a poll of a process only repeats how that process ended.
      if (end.source === "user_shell" || end.source === "unified_exec_interaction") return undefined;
      return { status, tool: "exec_command", params: { command: end.command } };
    case "mcp_tool_call_end":
    case "McpToolCall": {
      const { server, tool, arguments: params } = asObject(end.invocation ?? end);
      return { status, tool: `mcp__${server}__${tool}`, params };
    }
    case "dynamic_tool_call_response":
    case "DynamicToolCall":
      return { status, tool: asString(end.tool) ?? "unknown", params: end.arguments };
    case "collab_agent_spawn_end":
    case "CollabAgentToolCall": {
      const tool = asString(end.tool) ?? "spawn_agent";
      const child =
        tool === "spawn_agent" && asString(end.new_thread_id ?? asArray(end.receiver_thread_ids)[0]);
      return { status, tool, subagentSessionId: child ? sessionIdOf(child) : undefined };
    }
    default:
      return undefined;
  }
}

/** The texts with which Codex answers in a tool's place. A tool's own output comes after a header instead. */
const blockedByHook = /^(?:Command|Tool call) blocked by PreToolUse hook/;
const rejected =
  /^(?:(?:patch|exec command|write_stdin) rejected|rejected by user|user (?:rejected|cancelled) MCP tool call|approval request failed|This action was rejected|\w+ failed[^\n]*?: (?:CreateProcess \{ message: ")?Rejected\(|`[^\n]*` rejected: |approval policy is \w+; reject)/;
const rejectedByPerson = /rejected by user(?! approval settings)|^user (?:rejected|cancelled)/;
const neverStarted = /^(?:apply_patch verification failed|aborted(?: by user)?$)/;
const failed =
  /^(?:Script failed|unsupported (?:custom tool )?call: |failed to parse function arguments|(?:exec_command|write_stdin) failed|execution error: |failed in sandbox|unable to (?:locate|process) image|tool call error: )/;
const unfinished = /^(?:Script (?:running|terminated)|(?:Wall time: [^\n]*\n)?aborted\b)/;

const exitLine = /^(?:Process exited with code|Exit code:) (-?\d+)/m;
const runningLine = /^Process running with session ID (\d+)/m;

/** Records the results of one thread's calls. */
export class CodexOutcomes {
  /** Endings that came before their call's output, by call id. */
  readonly #endings = new Map<string, Ending>();
  /** The status of each answered call that did not succeed, which a later ending may correct. */
  readonly #unsuccessful = new Map<string, Status>();
  /** The call that started each process that outlived it. */
  readonly #starters = new Map<string, string>();

  constructor(private readonly transcript: Transcript) {}

  /** Reads a notification, or the item that it holds, if it tells how a call ended. */
  notification(type: string, end: JsonObject): void {
    const ending = endingOf(type, end);
    const callId = asString(end.call_id ?? end.id);
    if (!ending || !callId) return;
    const { transcript } = this;
    const { status, tool, params, files } = ending;
    if (transcript.openCall(callId)) this.#endings.set(callId, { ...this.#endings.get(callId), ...ending });
    else if (transcript.ids.has(eventIdOf("call", callId))) {
      const was = this.#unsuccessful.get(callId) ?? "success";
      if (status === "unknown" || (status === was && !files)) return;
      this.#unsuccessful.set(callId, status);
      transcript.outcome(callId, { status, files, was });
    } else {
      const call = { name: "nested_call", tool, params, status, files, callId };
      transcript.add(eventIdOf("nested", callId), "custom", call);
    }
  }

  output(callId: string | undefined, output: Json | undefined): void {
    const text = messageData(output).content;
    const ending = this.#endings.get(callId ?? "");
    this.#endings.delete(callId ?? "");
    const blocked = blockedByHook.test(text);
    // A tool that is stated to have succeeded may still have printed what looks like a refusal.
    const refused =
      blocked || ending?.status === "not_run" || (ending?.status !== "success" && rejected.test(text));
    let status = this.#statusInText(callId, output, text);
    if (refused) status = blocked ? "error" : "not_run";
    else if (ending && ending.status !== "unknown") status = ending.status;

    if (callId && refused) {
      const decider: Decider = !blocked && rejectedByPerson.test(text) ? "person" : "rule";
      this.transcript.decide(callId, "denied", decider);
    }
    if (callId && status !== "success") this.#unsuccessful.set(callId, status);
    this.transcript.result(callId, {
      status,
      result: resultOf(output),
      ran: blocked ? false : undefined,
      files: ending?.files,
      subagentSessionId: ending?.subagentSessionId,
    });
  }

  #statusInText(callId: string | undefined, output: Json | undefined, text: string): Status {
    const { metadata, success } = asObject(decodeArguments(output));
    // An exit code counts only in the header, since a command can print anything.
    const header = text.slice(0, Math.max(text.search(/^Output:/m), 0));
    const exitCode = asObject(metadata).exit_code ?? exitLine.exec(header)?.[1];
    const call = callId === undefined ? undefined : this.transcript.openCall(callId);
    if (call?.tool === "write_stdin" && exitCode !== undefined)
      return this.#polledExit(String(asObject(call.params).session_id), Number(exitCode));
    if (exitCode !== undefined) return Number(exitCode) === 0 && !failed.test(text) ? "success" : "error";

    const process = runningLine.exec(header)?.[1];
    if (callId && process && call?.tool !== "write_stdin") {
      this.#starters.set(process, callId);
      return "unknown";
    }
    if (failed.test(text) || (typeof output !== "string" && success === false)) return "error";
    if (neverStarted.test(text)) return "not_run";
    return unfinished.test(text) ? "unknown" : "success";
  }

  /** A process's exit is one failure, whether a notification or a poll of the process tells of it first. */
  #polledExit(process: string, exitCode: number): Status {
    const status = exitCode === 0 ? "success" : "error";
    const starter = this.#starters.get(process);
    this.#starters.delete(process);
    if (starter === undefined) return status;
    if (this.#unsuccessful.get(starter) === "unknown") {
      this.#unsuccessful.set(starter, status);
      this.transcript.outcome(starter, { status, was: "unknown" });
    }
    return "success";
  }
}
