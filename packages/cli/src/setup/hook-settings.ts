/** Codex's hooks.json and Claude Code's settings.json, which list hooks in the same way. */
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  parseJson,
  sameJson,
  stringifyJson,
} from "@trajectory/core";

/** For each event, groups of hooks. */
export type HookSettings = Record<string, { hooks: JsonObject[] }[]>;

/** A hook that an earlier setup wrote, wherever Trajectory was installed then. */
const ownHook = /(?:^|[\s/\\])(?:dsh-)?trajectory(?:\.js|@\S+)?'? (guard|hook)(?: |$)/;

const commandOf = (hook: Json): string => asString(asObject(hook).command) ?? "";

/** The commands of our hooks in a settings file. */
export function ownHookCommands(text: string): string[] {
  return Object.values(asObject(asObject(parseJson(text.trim() || "{}")).hooks))
    .flatMap(asArray)
    .flatMap((group) => asArray(asObject(group).hooks))
    .map(commandOf)
    .filter((command) => ownHook.test(command));
}

export const isGuardCommand = (command: string): boolean => ownHook.exec(command)?.[1] === "guard";

const same = (left: Json, right: Json): boolean => sameJson(stringifyJson(left), stringifyJson(right));

/** The file's text with these hooks in place of our earlier ones for the same events. Everything else is kept. */
export function mergeHooks(text: string, added: HookSettings): string {
  const settings = text.trim() === "" ? {} : parseJson(text);
  if (!isObject(settings)) throw new Error("It is not a JSON object.");
  const { hooks = {} } = settings;
  if (!isObject(hooks)) throw new Error('"hooks" is not an object.');
  const merged = { ...hooks };
  for (const [event, groups] of Object.entries(added)) {
    const { [event]: present = [] } = hooks;
    if (!Array.isArray(present)) throw new Error(`"hooks.${event}" is not a list.`);
    const holds = (group: Json): boolean => present.some((other) => same(other, group));
    if (!groups.every(holds)) merged[event] = [...present.flatMap(withoutOwnHooks), ...groups];
  }
  if (same(merged, hooks)) return text;
  const indent = /^ +(?=")/m.exec(text)?.[0].length ?? 2;
  return `${stringifyJson({ ...settings, hooks: merged }, indent)}\n`;
}

function withoutOwnHooks(group: Json): Json[] {
  if (!isObject(group) || !Array.isArray(group.hooks)) return [group];
  const others = group.hooks.filter((hook) => !ownHook.test(commandOf(hook)));
  if (others.length === group.hooks.length) return [group];
  return others.length > 0 ? [{ ...group, hooks: others }] : [];
}
