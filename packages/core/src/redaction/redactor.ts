import { decodeString, skipString } from "../base/json/scan.ts";
import { createFinder, type Secret } from "./finder.ts";
import { applyMasks, findMasks, joinOverlaps, maskHint, maskOf, withoutMasks } from "./masks.ts";
import { builtInRules, grepPath, keyHeader } from "./rules.ts";
import { sieveFor } from "./sieve.ts";
import { jsonEscapes, nestedEscapes, unescapeText } from "./unescape.ts";

/** A regular expression that a team adds to the built-in rules. */
interface TeamPattern {
  name: string;
  pattern: string;
  ignore_case: boolean;
}

/** The `redaction` section of the config. */
export interface RedactionOptions {
  enabled?: boolean;
  patterns?: readonly TeamPattern[];
  skip?: readonly string[];
}

export interface Redacted {
  json: string;
  /** The kinds of mask that `json` holds, sorted, whether they were made here or by the client. */
  kinds: string[];
}

/** Masks the secrets in minified JSON text. Every other character stays as it was written. */
export type Redactor = (json: string) => Redacted;

/** Finds secrets in a decoded string. `name` is that of the member whose value it is. */
type Search = (text: string, name: string) => Secret[];

/** An escaped letter could hide a hint, as could an escaped slash. Go escapes `&`, `<` and `>`, which hide none. */
const hidingEscape = String.raw`\\u00(?!3[cCeE]|2[267])[2-7]`;
/** What a diff, a listing, grep or source code puts around a line. */
const lineStart = `^(?:${grepPath})?[^A-Za-z]{0,80}`;
const lineEnd = String.raw`(?:\\r)?(?:\\n)?["',;+ \t\r\n]{0,80}$`;
const opensKey = new RegExp(keyHeader + lineEnd);
const keyLine = new RegExp(`${lineStart}(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]+${lineEnd}`);
const keyMaterial = /[A-Za-z0-9+/]{16}/;
const keyPreamble = new RegExp(`${lineStart}(?:${lineEnd}|[A-Za-z-]{1,40}: )`);
const nameCharsMax = 64;
const passesMax = 4;

export function createRedactor(config: RedactionOptions = {}): Redactor {
  const { enabled = true, patterns = [], skip = [] } = config;
  if (!enabled) return (json) => ({ json, kinds: [] });
  const rules = builtInRules.filter(({ kind }) => !skip.includes(kind));
  const known = new Set([...builtInRules.map(({ kind }) => kind), ...patterns.map(({ name }) => name)]);
  const holdsHint = sieveFor([...rules.map(({ hint }) => hint), maskHint, hidingEscape].join("|"));
  const isSuspect = (text: string): boolean => holdsHint(text) || text.includes("\\/");
  const builtIn = searchBuiltIn(rules);
  const team = patterns.length > 0 ? searchTeam(patterns) : undefined;
  const both: Search = (text, name) => [...builtIn(text, name), ...(team?.(text, name) ?? [])];

  return (json) => {
    const hinted = isSuspect(json);
    if (!hinted && !team) return { json, kinds: [] };
    const kinds = new Set<string>();
    const source = hinted && !skip.includes("private_key") ? maskKeyLines(json) : json;
    const masked = mapStrings(source, (written, name) => {
      const suspect = hinted && (isSuspect(written) || isSuspect(name));
      // Built-in rules go first and alone, so the result is the same whether or not a client ran them.
      let result = suspect ? maskString(written, name, builtIn, known) : written;
      if (team && (suspect || team(decode(result), name).length > 0)) {
        result = maskString(result, name, both, known);
      }
      if (suspect || result !== written) for (const { kind } of findMasks(result, known)) kinds.add(kind);
      return result;
    });
    return { json: masked, kinds: [...kinds].sort() };
  };
}

function searchBuiltIn(rules: typeof builtInRules): Search {
  const find = createFinder(rules);
  return (text, name) => {
    // With its name before it, a member's value reads like an assignment in a file.
    const lead = `${name.slice(-nameCharsMax)}="`;
    const flat = unescapeText(text, nestedEscapes);
    return find(lead + flat.text)
      .filter(({ start }) => start >= lead.length)
      .map(({ kind, start, end }) =>
        flat.source({ kind, start: start - lead.length, end: end - lead.length }),
      );
  };
}

function searchTeam(patterns: readonly TeamPattern[]): Search {
  const find = createFinder(
    patterns.map(({ name, pattern, ignore_case }) => ({
      kind: name,
      pattern,
      flags: ignore_case ? "iu" : "u",
      chance: true,
    })),
  );
  return (text) => {
    if (!text.includes("\\")) return find(text);
    // A backslash may be nested JSON's, or a character of the secret, as in CORP\tom.
    const flat = unescapeText(text, nestedEscapes);
    return [...find(flat.text).map(flat.source), ...find(text)];
  };
}

const decode = (written: string): string => decodeString(`"${written}"`, 0, written.length + 2);

/**
 * A mask can give its neighbour the edge that a rule asks for, so this repeats until nothing is found:
 * redacting twice must change nothing. A string built to go on like that is masked whole.
 */
function maskString(written: string, name: string, search: Search, known: ReadonlySet<string>): string {
  let result = written;
  for (let pass = 0; ; pass++) {
    const text = decode(result);
    const secrets = withoutMasks(joinOverlaps(search(text, name)), findMasks(text, known));
    if (!secrets[0]) return result;
    if (pass === passesMax) return maskOf(secrets[0].kind);
    result = applyMasks(result, secrets.map(unescapeText(result, jsonEscapes).source));
  }
}

/** A key that comes as an array of lines, as in a structured diff, has no one string that looks like a key. */
function maskKeyLines(json: string): string {
  let place: "outside" | "preamble" | "body" = "outside";
  return mapStrings(json, (written, _name, follows) => {
    if (!follows) place = "outside";
    const line = decode(written);
    if (place !== "outside" && keyLine.test(line) && (place === "body" || keyMaterial.test(line))) {
      place = "body";
      return maskOf("private_key");
    }
    place = opensKey.test(line) || (place === "preamble" && keyPreamble.test(line)) ? "preamble" : "outside";
    return written;
  });
}

/**
 * Rewrites what stands between the quotes of each string, names included. `follows` says that the string
 * comes straight after another in an array.
 */
function mapStrings(json: string, map: (written: string, name: string, follows: boolean) => string): string {
  let mapped = "";
  let kept = 0;
  let previous = "";
  for (let end = 0, open = json.indexOf('"'); open >= 0; open = json.indexOf('"', end)) {
    const separator = open === end + 1 ? json[end] : undefined;
    end = skipString(json, open);
    const written = json.slice(open + 1, end - 1);
    previous = map(
      written,
      separator === ":" ? decode(previous) : "",
      separator === "," && json[end] !== ":",
    );
    if (previous === written) continue;
    mapped += json.slice(kept, open + 1) + previous;
    kept = end - 1;
  }
  return mapped + json.slice(kept);
}
