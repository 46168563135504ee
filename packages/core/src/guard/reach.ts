/** All that a call may run or touch. A rule that stops or reports calls is held against this, to err on their side. */
import { type Action, inFolder, patchedFiles } from "../session/action.ts";
import { readCommandLine } from "./shell.ts";

export interface Reach {
  /** Each command line, and each command in it, with single spaces and no quotes. */
  commands: Set<string>;
  paths: Set<string>;
}

/** Words that may stand before a command's program. */
const prefix = /^(?:\w+=.*|sudo|env|time|nohup|exec|command|if|then|else|elif|while|until|do|[!{])$/s;
const shell = /^(?:ba|z|da|k)?sh$/;
const appliesPatch = /^(?:apply_?patch|patch|git apply)(?: |$)/;
/** Programs whose operands are files that they change. Which files any other program opens cannot be told. */
const changesFiles = /^(?:rm|rmdir|unlink|mv|cp|ln|tee|touch|mkdir|truncate|git (?:rm|mv))(?= )/;
const scriptsNestedMax = 3;
/** Bounds the work for a line that changes folder again and again. */
const folderCharsMax = 1024;

export function reachOf({ kind, commands, paths, possibleCommands = [] }: Omit<Action, "subject">): Reach {
  const reach = { commands: new Set(commands), paths: new Set(paths) };
  // The command line of a write is a patch and nothing else.
  if (kind !== "write") for (const line of [...commands, ...possibleCommands]) addLine(reach, line, "", 0);
  return reach;
}

function addLine(reach: Reach, line: string, startFolder: string, depth: number): void {
  reach.commands.add(line);
  let folder = startFolder;
  let patched = false;
  for (const { text, words, outputs } of readCommandLine(line).commands) {
    const start = words.findIndex((word) => !prefix.test(word));
    const [path = "", ...args] = start < 0 ? [] : words.slice(start);
    const program = path.slice(path.lastIndexOf("/") + 1);
    const command = [program, ...args].join(" ");
    for (const form of [text, words.join(" "), command]) if (form) reach.commands.add(form);

    const operands = args.filter((arg) => !arg.startsWith("-"));
    const patches: boolean = !patched && appliesPatch.test(command);
    patched ||= patches;
    for (const file of [
      ...outputs,
      ...changedFiles(command, args, operands),
      ...(patches ? patchedFiles(line) : []),
    ])
      if (file && !file.startsWith("/dev/")) reach.paths.add(inFolder(folder, file));

    if (program === "cd") folder = inFolder(folder, operands[0] ?? "~").slice(-folderCharsMax);
    const flag = shell.test(program)
      ? args.findIndex((arg) => /^-[a-z]*$/.test(arg) && arg.includes("c"))
      : -1;
    const script = flag < 0 ? undefined : args[flag + 1];
    if (script && depth < scriptsNestedMax) addLine(reach, script, folder, depth + 1);
  }
}

function changedFiles(command: string, args: string[], operands: string[]): string[] {
  if (changesFiles.test(command)) return command.startsWith("git ") ? operands.slice(1) : operands;
  const editsInPlace =
    command.startsWith("sed ") && args.some((arg) => /^-(?:[a-zA-Z]*i|-in-place)/.test(arg));
  // The first operand is sed's script.
  return editsInPlace ? operands.filter(Boolean).slice(1) : [];
}
