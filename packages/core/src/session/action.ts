import { parseJson } from "../base/json/exact.ts";
import { measureValue, skipSpace } from "../base/json/scan.ts";
import { asString, isObject, type Json, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { commandLine, commandsByParam } from "./command-params.ts";
import { valueText } from "./content.ts";
import { onlyAppliesPatch } from "./patch-command.ts";
import { builtInTools, pathParams, readingActions, type Tool, tools } from "./vocabulary/tools.ts";
import { wordOf } from "./vocabulary/words.ts";

/** What one call sets out to do, as far as its tool's name and its params tell. */
export interface Action {
  kind: Tool["kind"] | "unclassified";
  /** The command lines that it runs, whole, and without a wrapping `bash -c`. */
  commands: string[];
  /** What it may run instead: a second param's command, or that of a tool not known to be a shell. Only rules read it. */
  possibleCommands?: string[];
  /** The files that it writes. For a call that is neither a write nor a command, the files that it names. */
  paths: string[];
  /** What to show of it: its command, its paths, or failing those its params. */
  subject: string;
}

/** A team's own tools: the `report` section of the config. */
export interface ToolClasses {
  reading_tools?: readonly string[] | undefined;
  writing_tools?: readonly { tool: string; path_params: readonly string[] }[];
  shell_tools?: readonly string[];
}

export type Classify = (tool: string, params: Json | undefined) => Action;

const namesCachedMax = 1000;

/** Makes the function that gives a single call's kind, commands and paths. */
export function classifier(classes: ToolClasses = {}): Classify {
  const own = teamTools(classes);
  const cache = new Map<string, Tool | undefined>();
  return (name, params) => {
    if (!cache.has(name)) {
      if (cache.size >= namesCachedMax) cache.clear();
      cache.set(name, findTool(name, own));
    }
    return actionOf(cache.get(name), params);
  };
}

/** Where a tool is in several classes, the one that can do more wins. */
function teamTools({
  reading_tools = [],
  shell_tools = [],
  writing_tools = [],
}: ToolClasses): Map<string, Tool> {
  const own = new Map<string, Tool>();
  const builtIn = (word: string): Tool | undefined => tools.get(word) ?? builtInTools.get(word);
  for (const word of reading_tools.map(wordOf)) own.set(word, { kind: "read" });
  for (const word of shell_tools.map(wordOf))
    if (builtIn(word)?.kind !== "write") own.set(word, { kind: "shell" });
  for (const { tool, path_params } of writing_tools) {
    const earlier = [own.get(wordOf(tool)), builtIn(wordOf(tool))].find((found) => found?.kind === "write");
    const inherited = earlier ? (earlier.pathParams ?? pathParams) : [];
    own.set(wordOf(tool), {
      hasActions: true,
      ...earlier,
      kind: "write",
      pathParams: [...inherited, ...path_params.map(wordOf)],
    });
  }
  own.delete("");
  return own;
}

const serverPrefix = /^(?:mcp(?:_[^_]+)?|filesystem|fs)$/i;

/**
 * Looks a name up whole, and then without its prefix. `mcp__fs__`, `fs.`, `fs/` and `fs:` are plainly prefixes.
 * `fs_` may be part of the name, as in `delete_then_read_file`, so it is dropped only from a tool that writes or
 * runs commands, or where it is the name of an MCP server, as `fs_` and `mcp_SERVER_` are.
 */
function findTool(name: string, own: ReadonlyMap<string, Tool>): Tool | undefined {
  const known = (text: string): Tool | undefined => own.get(wordOf(text)) ?? tools.get(wordOf(text));
  if (wordOf(name) === "") return undefined;
  const unprefixed = name.split(/__|[./:]/).at(-1) ?? "";
  const found = known(name) ?? builtInTools.get(wordOf(name)) ?? known(unprefixed);
  if (found) return found;
  const words = unprefixed.trim().split(/[_-]/);
  // A last word alone says too little: `db_write` writes no file.
  for (let start = 1; start < words.length - 1; start++) {
    const tool = known(words.slice(start).join(""));
    if (tool && (tool.kind !== "read" || serverPrefix.test(words.slice(0, start).join("_")))) return tool;
  }
  return undefined;
}

function actionOf(tool: Tool | undefined, params: Json | undefined): Action {
  const members = membersOf(params) ?? {};
  if (tool?.kind === "shell") return shellAction(params, members);
  const paths = distinct([
    ...pathsIn(members, tool?.pathParams ?? pathParams),
    ...(tool?.takesPatch ? patchedFiles(textsIn(params, members)) : []),
  ]);
  const actions = tool?.hasActions ? [members.action, members.command].map(wordOf).filter(Boolean) : [];
  const reads = actions.length > 0 && actions.every((word) => readingActions.has(word));
  const kind = reads ? "read" : (tool?.kind ?? "unclassified");
  const action: Action = { kind, commands: [], paths, subject: paths.join(", ") || valueText(params) };
  if (!tool && Object.keys(members).some((name) => namesCommand.test(wordOf(name))))
    action.possibleCommands = commandsByParam(members).flat();
  return action;
}

const namesCommand = /^(?:commands?|cmd|commandline|script)$/;

/** A call's params, if they are an object. Models write them as JSON text, and some agents record them so. */
export function membersOf(params: Json | undefined): JsonObject | undefined {
  if (typeof params !== "string") return isObject(params) ? params : undefined;
  const start = skipSpace(params, 0);
  // Code that walks a value relies on the limit on an event's nesting, which JSON inside a string has not passed.
  if (params[start] !== "{" || measureValue(params, start, limits.nestingMax).depth > limits.nestingMax)
    return undefined;
  try {
    return parseJson(params) as JsonObject;
  } catch {
    return undefined;
  }
}

const distinct = (paths: string[]): string[] => (paths.length > 1 ? [...new Set(paths)] : paths);

function pathsIn(members: JsonObject, names: readonly string[]): string[] {
  return Object.entries(members)
    .filter(([name]) => names.includes(wordOf(name)))
    .flatMap(([name, value]) => {
      // These hold the changes themselves, so only the objects in them can name a file.
      const holdsChanges = /^(?:edits|replacements|operation)$/.test(name);
      return [value].flat().flatMap((item) => {
        if (isObject(item)) return pathsIn(item, pathParams);
        return typeof item === "string" && item !== "" && !holdsChanges ? [item] : [];
      });
    });
}

function textsIn(params: Json | undefined, members: JsonObject): string {
  return [params, ...Object.values(members).flat()].filter((value) => typeof value === "string").join("\n");
}

const codexHeader = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
const diffHeaders = [
  /^--- "?(?:a\/)?([^\t\r\n"]+)"?(?:\t.*)?\r?\n\+\+\+ "?(?:b\/)?([^\t\r\n"]+)/gm,
  // Git writes no such pair of lines for a file that is only renamed or copied, is empty or binary, or changes mode.
  /^(?:rename from|rename to|copy to) "?([^\r\n"]+)/gm,
  /^diff --git "?a\/([^\r\n"]{1,4096})"? "?b\/\1"?$/gm,
];

/** The files of a patch in Codex's format, or else of a unified diff. */
export function patchedFiles(patch: string): string[] {
  const named = Array.from(patch.matchAll(codexHeader), ([, path = ""]) => path.trim());
  if (named.length > 0) return named;
  return diffHeaders
    .flatMap((header) => [...patch.matchAll(header)].flatMap(([, ...paths]) => paths))
    .filter((path) => path !== "/dev/null");
}

/** The command lines in a shell tool's params, whichever of the usual forms they take. */
export function commandsIn(params: Json | undefined): string[] {
  const members = membersOf(params);
  if (members) return commandsByParam(members)[0] ?? [];
  return [Array.isArray(params) ? commandLine(params.map(valueText)) : valueText(params)];
}

/** Codex also sends patches through its shell tool, as `apply_patch PATCH` or with a here-document. */
const patchCommand = /^(?:\S*sh -l?c )?(?:cd ['"]?([^\s'"]+)['"]? && )?apply_?patch\s/;
const absolutePath = /^(?:[/\\~]|[A-Za-z]:)/;

export function inFolder(folder: string | undefined, path: string): string {
  if (!folder || /^\.\/?$/.test(folder) || absolutePath.test(path)) return path;
  return folder.endsWith("/") ? folder + path : `${folder}/${path}`;
}

function shellAction(params: Json | undefined, members: JsonObject): Action {
  const commands = commandsIn(params)
    .map((command) => command.trim())
    .filter(Boolean);
  const argv = members.command ?? members.cmd;
  const subject = Array.isArray(argv)
    ? argv.map(valueText).join(" ")
    : commands.join("\n") || valueText(params);
  const possibleCommands = commandsByParam(members).slice(1).flat();
  const action: Action = { kind: "shell", commands, paths: [], subject };
  if (possibleCommands.length > 0) action.possibleCommands = possibleCommands;
  const patch = patchCommand.exec(subject);
  if (!patch) return action;
  // Codex names the session's own folder as an absolute `workdir` on every call, so only a relative one is joined.
  const workdir = asString(members.workdir) ?? "";
  const folder = absolutePath.test(workdir) ? "" : workdir;
  const paths = distinct(patchedFiles(subject).map((path) => inFolder(folder, inFolder(patch[1], path))));
  return commands.length === 1 && possibleCommands.length === 0 && commands.every(onlyAppliesPatch)
    ? { kind: "write", commands, paths, subject: paths.join(", ") }
    : { ...action, paths };
}
