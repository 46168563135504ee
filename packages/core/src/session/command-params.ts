/** Turns the ways in which tools take a command into command lines. */
import { asArray, asString, type JsonObject } from "../base/json/value.ts";
import { valueText } from "./content.ts";
import { commandParams } from "./vocabulary/tools.ts";
import { wordOf } from "./vocabulary/words.ts";

const shellWithScript = /^(?:.*[\\/])?(?:(?:ba|z|da)?sh -l?c|(?:pwsh|powershell)(?:\.exe)? -c(?:ommand)?)$/i;

/** An argument is quoted if it needs to be, so that `["rm", "a b"]` and `["rm", "a", "b"]` stay different. */
const quoted = (argument: string): string =>
  /^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;

export function commandLine(argv: string[]): string {
  const [shell, flag, script] = argv;
  if (argv.length === 3 && script !== undefined && shellWithScript.test(`${shell} ${flag}`)) return script;
  return argv.map(quoted).join(" ");
}

/** The command lines in each param that may hold some, the likeliest param first. */
export function commandsByParam(members: JsonObject): string[][] {
  const named = Object.entries(members).map(([name, value]) => [wordOf(name), value] as const);
  const linesOf = ([name, value]: (typeof named)[number]): string[] => {
    if (name === "commands") return [value].flat().map(valueText);
    if (Array.isArray(value)) return [commandLine(value.map(valueText))];
    const command = asString(value);
    return command ? [[command, ...asArray(members.args).map(valueText).map(quoted)].join(" ")] : [];
  };
  return commandParams.flatMap((param) =>
    named.filter(([name, value]) => name === param && (value ?? null) !== null).map(linesOf),
  );
}
