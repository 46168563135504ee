/** Whether a call is the one that a request for approval described. */
import { stringifyJson } from "../base/json/exact.ts";
import { type Json, withSortedKeys } from "../base/json/value.ts";
import { type Action, commandsIn, membersOf } from "./action.ts";
import type { Channel } from "./vocabulary/words.ts";

/**
 * What an approval binds to: a command, or the paths of a write, or else each param. A value is the text
 * itself if that is short, and otherwise its digest, so that terms stay small however large a call is.
 */
export type Terms = ReadonlyMap<string, string>;

/** A call, or the call that a request describes. */
export interface Description {
  /** The tool's name, as `wordOf` spells it. */
  toolWord: string;
  kind: Action["kind"];
  terms: Terms;
  channel: Channel;
}

/** A collision-resistant hash of a text. */
export type Digest = (text: string) => string;

// A param's term is named with a leading dot, so that none can be taken for these.
const commandTerm = "command";
const pathsTerm = "paths";
const plainCharsMax = 256;

function termOf(value: Json | undefined, digest: Digest): string {
  const json = stringifyJson(withSortedKeys(value));
  return json.length <= plainCharsMax ? json : `#${digest(json)}`;
}

const pathsValue = (paths: string[]): string[] => paths.map((path) => path.replace(/^(?:\.\/)+/, "")).sort();

export function termsOf({ kind, commands, paths }: Action, params: Json | undefined, digest: Digest): Terms {
  if (kind === "shell" && commands.length > 0) return new Map([[commandTerm, termOf(commands, digest)]]);
  if (kind === "write" && paths.length > 0) return new Map([[pathsTerm, termOf(pathsValue(paths), digest)]]);
  if (params === undefined || params === null) return new Map();
  const members = Object.entries(membersOf(params) ?? { "": params });
  return new Map(members.map(([name, value]) => [`.${name}`, termOf(value, digest)]));
}

/** A request may name no tool, or describe one in its own words. Its params may still hold a command or paths. */
export function requestTermsOf(action: Action, params: Json | undefined, digest: Digest): Terms {
  const terms = new Map(termsOf(action, params, digest));
  if (action.kind !== "unclassified") return terms;
  const commands = commandsIn(params).flatMap((command) => command.trim() || []);
  if (commands.length > 0) terms.set(commandTerm, termOf(commands, digest));
  if (action.paths.length > 0) terms.set(pathsTerm, termOf(pathsValue(action.paths), digest));
  return terms;
}

/** The names of the terms that a request's own tool gives it, in a fixed order. */
export function termNames({ kind, terms }: Description): string[] {
  return [...terms.keys()].filter((name) => kind !== "unclassified" || name.startsWith(".")).sort();
}

/** `unsaid`: one of the two does not name what would have to be compared. */
function compare(request: Description, call: Description): "same" | "different" | "unsaid" {
  if (call.terms.size === 0) return request.terms.size === 0 ? "same" : "unsaid";
  const decisive = [commandTerm, pathsTerm].find((name) => call.terms.has(name));
  if (decisive && request.terms.has(decisive))
    return request.terms.get(decisive) === call.terms.get(decisive) ? "same" : "different";
  // Telemetry abridges params and renames tools, so only its commands and paths can be held against a call.
  if (request.channel === "logs" || call.channel === "logs") return "unsaid";
  if (request.terms.size === 0) return decisive ? "unsaid" : "same";
  if (decisive) return request.kind === call.kind ? "unsaid" : "different";
  if (request.toolWord !== "" && request.toolWord !== call.toolWord) return "different";
  return termNames(request).every((name) => request.terms.get(name) === call.terms.get(name))
    ? "same"
    : "different";
}

/**
 * Whether a call is the one that was proposed under its id. An agent's hook may name a tool and its params otherwise
 * than its log does, as Codex's `Bash` and `exec_command`, so only what both say is compared.
 */
export function isProposedAs(proposed: Description, call: Description): boolean {
  const decisive = [commandTerm, pathsTerm].filter(
    (name) => call.terms.has(name) || proposed.terms.has(name),
  );
  const agree = (name: string): boolean => proposed.terms.get(name) === call.terms.get(name);
  if (call.channel === "logs") return decisive.every((name) => !call.terms.has(name) || agree(name));
  if (call.terms.size === 0 && (call.toolWord === "" || decisive.length > 0)) return true;
  if (decisive.length > 0) return decisive.every(agree);
  const sameTool = proposed.toolWord.endsWith(call.toolWord) || call.toolWord.endsWith(proposed.toolWord);
  return sameTool && [...proposed.terms.keys()].every((name) => !call.terms.has(name) || agree(name));
}

/**
 * Whether allowing the request allows the call. A request that names the call by id covers it unless they
 * differ. One that does not must name the same command, the same paths, or params that the call has too.
 */
export function covers(
  request: Description & { callNames: string[]; ruling?: object | undefined },
  call: Description,
): boolean {
  if (request.ruling) return isProposedAs(request, call);
  const comparison = compare(request, call);
  return comparison === "same" || (comparison === "unsaid" && request.callNames.length > 0);
}
