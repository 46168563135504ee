/** Users' regular expressions, in RE2's syntax. They run in time linear in the text, whatever the pattern. */
import { RE2JS, RE2Set } from "re2js";
import { messageOf } from "../base/errors.ts";

export interface RegexOptions {
  ignoreCase?: boolean;
  /** The pattern must match all of the text, and not just a part. */
  whole?: boolean;
  /** `.` also matches a line break, and `^` and `$` match at each line. */
  acrossLines?: boolean;
}

const flagsOf = ({ ignoreCase, acrossLines }: RegexOptions): number =>
  (ignoreCase ? RE2JS.CASE_INSENSITIVE : 0) | (acrossLines ? RE2JS.DOTALL | RE2JS.MULTILINE : 0);

/** The work for each character of a text grows with this, and a short pattern can reach it by repetition. */
const instructionsMax = 5000;

/** Why a pattern cannot be used, in words that follow its name. Check this before compiling it. */
export function regexProblem(source: string): string | undefined {
  try {
    return RE2JS.compile(source).programSize() > instructionsMax
      ? "is too large once its repetitions are spelled out"
      : undefined;
  } catch (error) {
    const cause = messageOf(error).replace(/^error parsing regexp: /, "");
    const hint = /\(\?<?[=!]|\\[1-9]/.test(source) ? " (RE2 has no lookaround and no backreferences)" : "";
    return `is not a valid regular expression: ${cause}${hint}`;
  }
}

export function regexMatcher(source: string, options: RegexOptions = {}): (text: string) => boolean {
  const regex = RE2JS.compile(source, flagsOf(options));
  return options.whole ? (text) => regex.testExact(text) : (text) => regex.test(text);
}

/** Gives the place of a text's first match, or -1. */
export function regexFinder(
  source: string,
  options: Omit<RegexOptions, "whole"> = {},
): (text: string) => number {
  const regex = RE2JS.compile(source, flagsOf(options));
  return (text) => {
    // Learning whether there is a match is far quicker than learning where.
    const matcher = regex.test(text) ? regex.matcher(text) : undefined;
    return matcher?.find() ? matcher.start() : -1;
  };
}

/** Finds which of many patterns match a text, in one pass over it. Each pattern stands for a value. */
export function regexSet<Value>(
  entries: readonly (readonly [source: string, value: Value])[],
  options: RegexOptions = {},
): (text: string) => Value[] {
  if (entries.length === 0) return () => [];
  const set = new RE2Set(options.whole ? RE2Set.ANCHOR_BOTH : RE2Set.UNANCHORED, flagsOf(options));
  for (const [source] of entries) set.add(source);
  set.compile();
  const values = entries.map(([, value]) => value);
  return (text) => set.match(text).map((index) => values[index] as Value);
}

export const quoteRegex = (text: string): string => RE2JS.quote(text);
