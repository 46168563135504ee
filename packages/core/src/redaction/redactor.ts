import { decodeString, skipString } from "../base/json/scan.ts";
import { findBuiltIn } from "./built-in-finder.ts";
import { sameButForMasks } from "./duplicates.ts";
import { applyMasks, findMasks, joinOverlaps, kindsMasked, type Secret, withoutMasks } from "./masks.ts";
import { builtInKinds, namedSecretKind } from "./rules.ts";
import { type TeamPattern, teamFinder } from "./team-finder.ts";
import { decodeEscapes, type Span } from "./unescape.ts";

export interface RedactionOptions {
  enabled?: boolean;
  patterns?: readonly TeamPattern[];
  /** Built-in kinds to leave unmasked. */
  skip?: readonly string[];
}

export interface Redacted {
  json: string;
  /** The kinds of mask that `json` holds, sorted, whether they were made here or by the client. */
  kinds: string[];
}

export interface Redactor {
  /** Masks the secrets in minified JSON text. Every other character stays as it was written. */
  (json: string): Redacted;
  /** Whether `sent` is the stored data again, although that was masked by other rules than today's. */
  sameData(stored: string, sent: string): boolean;
}

/** Finds the secrets in minified JSON text, in order and without overlaps. */
type Finder = (json: string) => Secret[];

const passesMax = 3;

export function createRedactor({
  enabled = true,
  patterns = [],
  skip = [],
}: RedactionOptions = {}): Redactor {
  const known = new Set([...builtInKinds, ...patterns.map(({ name }) => name)]);
  const findInText = teamFinder(patterns);
  const findTeam = inEachString(findInText, known);
  const findAll: Finder = (json) => findBuiltIn(json, skip);

  const mask = (json: string): string => {
    if (patterns.length === 0) return maskAll(json, findAll);
    const builtIn = maskAll(json, (text) => withoutTeamMatches(findAll(text), () => findTeam(text)));
    return maskAll(builtIn, (text) => {
      const secrets = findTeam(text);
      return secrets.length > 0 ? secrets : findAll(text);
    });
  };
  const redact = (json: string): Redacted => {
    if (!enabled) return { json, kinds: [] };
    const masked = mask(json);
    return {
      json: masked,
      kinds: kindsMasked(masked)
        .filter((kind) => known.has(kind))
        .sort(),
    };
  };
  const sameData = (stored: string, sent: string): boolean =>
    sameButForMasks(stored, sent, { findTeam: findInText, mask: enabled ? mask : (json) => json });
  return Object.assign(redact, { sameData });
}

/**
 * A mask can give its neighbour the word boundary that a rule asks for, so this repeats until nothing is found:
 * redacting twice must change nothing. A string that is built to go on like that is masked whole.
 */
function maskAll(json: string, find: Finder): string {
  let masked = json;
  for (let pass = 0; ; pass++) {
    const secrets = find(masked);
    if (secrets.length === 0) return masked;
    masked = applyMasks(masked, pass < passesMax ? secrets : wholeStrings(masked, secrets));
  }
}

/** Leaves a secret that is known only by its name to a team's pattern that matches all of it, and names it better. */
function withoutTeamMatches(secrets: Secret[], findTeam: () => Secret[]): Secret[] {
  let matches: Secret[] | undefined;
  let next = 0;
  return secrets.filter(({ kind, start, end }) => {
    if (kind !== namedSecretKind) return true;
    matches ??= findTeam();
    while ((matches[next]?.end ?? end) < end) next++;
    return (matches[next]?.start ?? end) > start;
  });
}

/** What stands between the quotes of each string, members' names included. */
function* stringsOf(json: string): Generator<Span> {
  for (let open = json.indexOf('"'); open >= 0; ) {
    const close = skipString(json, open);
    yield { start: open + 1, end: close - 1 };
    open = json.indexOf('"', close);
  }
}

/** The strings that hold these secrets, which are in order. */
function wholeStrings(json: string, secrets: Secret[]): Secret[] {
  const strings: Secret[] = [];
  let next = 0;
  for (const { start, end } of stringsOf(json)) {
    const first = secrets[next];
    if (first && first.start < end) strings.push({ kind: first.kind, start, end });
    while ((secrets[next]?.start ?? end) < end) next++;
  }
  return strings;
}

/** Searches each string alone and decoded, and leaves the masks of known kinds as they are. */
function inEachString(find: (text: string) => Secret[], known: ReadonlySet<string>): Finder {
  return (json) => {
    const secrets: Secret[] = [];
    for (const string of stringsOf(json)) {
      const text = decodeString(json, string.start - 1, string.end + 1);
      const found = find(text);
      if (found.length === 0) continue;
      const masks = findMasks(text).filter(({ kind }) => known.has(kind));
      const { source } = decodeEscapes(json.slice(string.start, string.end));
      for (const { kind, start, end } of withoutMasks(joinOverlaps(found), masks).map(source))
        secrets.push({ kind, start: string.start + start, end: string.start + end });
    }
    return secrets;
  };
}
