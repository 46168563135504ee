import { asString, type Json, type JsonObject } from "../base/json/value.ts";
import type { ReportConfig } from "../config/report.ts";
import { valueText } from "../session/content.ts";
import { membersOf } from "./params.ts";

/** What a call can do to files, as far as its name and params tell. */
export interface Effect {
  kind: "write" | "shell" | "other";
  /** The files that it names, whether or not it writes them. */
  paths: string[];
  /** Its command, its paths, or failing those its params. */
  subject: string;
}

const pathParams = ["path", "file_path", "filePath", "notebook_path"];
const commandParams = ["command", "cmd", "chars", "keystrokes", "code", "input"];

// Names are in lower case: Claude Code's Write and Bash are DeepSeek Harness's write and bash.
const writingTools = [
  "file_edit",
  "write",
  "edit",
  "multiedit",
  "notebookedit",
  "str_replace_editor",
  "str_replace_based_edit_tool",
];
const shellTools = [
  ...["bash", "powershell", "pwsh", "run_code", "terminal_open", "terminal_send"],
  ...["shell", "shell_command", "local_shell", "container.exec", "exec", "exec_command", "write_stdin"],
  ...["bash_command", "execute_bash", "run_in_terminal"],
];

const patchedFile = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
/** Codex also sends patches through its shell tool, as `apply_patch PATCH` or with a here-document. */
const patchCommand = /^(?:\S*sh -l?c )?(?:cd \S+ && )?apply_?patch\s/;

export function effectReader(config: ReportConfig): (tool: string, params: Json | undefined) => Effect {
  const shells = new Set([...shellTools, ...config.shell_tools.map((tool) => tool.toLowerCase())]);
  const writers = new Map(writingTools.map((tool) => [tool, pathParams]));
  for (const { tool, path_params } of config.writing_tools) {
    const name = tool.toLowerCase();
    writers.set(name, [...(writers.get(name) ?? []), ...path_params]);
  }
  return (tool, params) => {
    const name = tool.toLowerCase();
    const members = membersOf(params) ?? {};
    if (name === "apply_patch") {
      const texts = [params, ...Object.values(members)].filter((value) => typeof value === "string");
      return patchEffect(texts.join("\n"));
    }
    if (shells.has(name) && !writers.has(name)) return shellEffect(commandOf(members) ?? valueText(params));
    const named = (writers.get(name) ?? pathParams).flatMap((param) => members[param] ?? []);
    const paths = [
      ...new Set(named.filter((path): path is string => typeof path === "string" && path !== "")),
    ];
    const writes = writers.has(name) && members.action !== "read" && members.command !== "view";
    return { kind: writes ? "write" : "other", paths, subject: paths.join(", ") || valueText(params) };
  };
}

function commandOf(members: JsonObject): string | undefined {
  const command = commandParams.map((param) => members[param]).find((value) => value !== undefined);
  return Array.isArray(command) ? command.map(valueText).join(" ") : asString(command);
}

function patchEffect(patch: string): Effect {
  const paths = [...new Set(Array.from(patch.matchAll(patchedFile), ([, path = ""]) => path.trim()))];
  return { kind: "write", paths, subject: paths.join(", ") };
}

function shellEffect(command: string): Effect {
  if (!patchCommand.test(command)) return { kind: "shell", paths: [], subject: command };
  // Whatever follows the patch and its here-document's closing word is a command like any other.
  const after = command.slice(command.lastIndexOf("*** End Patch") + "*** End Patch".length);
  const effect = patchEffect(command);
  return /^['"]?(?:\s+\w+)?$/.test(after.trimEnd()) ? effect : { ...effect, kind: "shell", subject: command };
}
