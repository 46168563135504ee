import { skipString } from "../base/json/scan.ts";
import { base64DataTest } from "./base64-data.ts";
import { type CompiledRules, compileRules } from "./compile.ts";
import { joinOverlaps, type Secret } from "./masks.ts";
import { builtInRules, namedSecretKind } from "./rules.ts";
import { normalizeEscapes } from "./unescape.ts";

type Matcher = CompiledRules["rules"][number] & { regex: RegExp };
type Match = Secret & { rule: Matcher };

/** Every prefix has at least this many characters, by which its rules are looked up. */
const keyChars = 3;
/** A secret may run on into the prefix of the next, so the search resumes this far before its end. */
const prefixCharsMax = 16;

const compiled = compileRules(builtInRules);
const scanner = new RegExp(compiled.scanner, "g");
const matchersByKey = new Map<string, Matcher[]>();
for (const rule of compiled.rules) {
  const matcher = { ...rule, regex: new RegExp(rule.pattern, "y") };
  for (const key of new Set(rule.prefixes.map((prefix) => prefix.slice(0, keyChars))))
    matchersByKey.set(key, [...(matchersByKey.get(key) ?? []), matcher]);
}

/** The secret of the first rule whose prefix is at `index`. */
function matchAt(text: string, index: number): Match | undefined {
  for (const rule of matchersByKey.get(text.slice(index, index + keyChars)) ?? []) {
    const { regex, kind, charsBefore = 0 } = rule;
    regex.lastIndex = index;
    const secret = regex.exec(text)?.[1];
    if (secret)
      return { kind, start: regex.lastIndex - secret.length - charsBefore, end: regex.lastIndex, rule };
  }
  return undefined;
}

const prefixOffsets = [...new Set(compiled.rules.map(({ charsBefore = 0 }) => charsBefore))];

/** The secret that starts at `start` and has a shape of its own, if there is one. */
function secretAt(text: string, start: number): Match | undefined {
  for (const offset of prefixOffsets) {
    const match = matchAt(text, start + offset);
    if (match?.start === start) return match;
  }
  return undefined;
}

/** Adds the content of each string in a run of an array's strings. */
function addStrings(secrets: Secret[], text: string, { kind, start, end }: Secret): void {
  for (let from = start; from < end; ) {
    const to = skipString(text, from - 1) - 1;
    secrets.push({ kind, start: from, end: to });
    from = to + '","'.length;
  }
}

/** The built-in rules' secrets in minified JSON text, but for the kinds in `skip`. They are in order, and do not overlap. */
export function findBuiltIn(json: string, skip: readonly string[]): Secret[] {
  const { text, source } = normalizeEscapes(json);
  const isInBase64Data = base64DataTest(text);
  const secrets: Secret[] = [];
  scanner.lastIndex = 0;
  for (let found = scanner.exec(text); found; found = scanner.exec(text)) {
    const match = matchAt(text, found.index) as Match;
    const { kind, start, end, rule } = match;
    scanner.lastIndex = Math.max(found.index + 1, start, end - prefixCharsMax);
    // A rule's match starts a word, so within base64 data it has a `+` or a `/` beside it.
    if (rule.byChance && /[+/]/.test(`${text[start - 1]}${text[end]}`) && isInBase64Data(match)) continue;

    // A value that was found by its context may have a prefix too, which tells its kind better.
    const inner = start > found.index ? secretAt(text, start) : undefined;
    if (inner) {
      if (!skip.includes(inner.kind)) secrets.push(inner);
      else if (kind === namedSecretKind) continue;
    }
    if (skip.includes(kind)) continue;
    if (rule.spansStrings) addStrings(secrets, text, match);
    else secrets.push(match);
  }
  return joinOverlaps(secrets).map(source);
}
