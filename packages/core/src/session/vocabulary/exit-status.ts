import { asObject, type Json, type JsonObject } from "../../base/json/value.ts";
import { resultText } from "../content.ts";
import { outcomeOf } from "./words.ts";

/** An agent's own lines stand this near to the start or the end of a command's output. */
const edgeChars = 400;

/** Codex and Claude Code state the status before the output. */
const opening = /^(?:Process exited with code|Exit code:?) (-?\d+)$/m;
/** DeepSeek Harness states it after the output, and so does the JSON of older Codex versions. */
const closing = /(?:\[exit code: (-?\d+)\]|"exit_code":(-?\d+)[^{]*\}\})\s*$/;

function statedIn(value: Json | undefined): number | undefined {
  const { exit_code, exitCode } = asObject(value);
  const code = exit_code ?? exitCode;
  return typeof code === "number" ? code : undefined;
}

/** The exit status of a command, if the data of its result has one. */
export function exitStatusOf(data: JsonObject): number | undefined {
  const stated = statedIn(data) ?? statedIn(data.result) ?? statedIn(asObject(data.result).metadata);
  if (stated !== undefined) return stated;
  const text = resultText(data);
  const { status, failed } = outcomeOf(data);
  const start = text.slice(0, edgeChars);
  const headerEnd = start.search(/^Output:/m);
  const header = start.slice(0, headerEnd < 0 ? start.indexOf("\n") + 1 || undefined : headerEnd);
  const written = (opening.exec(header) ?? closing.exec(text.slice(-edgeChars)))?.slice(1).find(Boolean);
  if (written === undefined) return undefined;
  // A command can print anything, so text counts only where it agrees with the recorded outcome.
  return (Number(written) === 0 ? status === "success" : failed) ? Number(written) : undefined;
}
