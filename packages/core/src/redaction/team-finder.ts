import { base64DataTest } from "./base64-data.ts";
import type { Secret } from "./masks.ts";
import { decodeNestedEscapes } from "./unescape.ts";

/** One of a team's own patterns, as the config has it. */
export interface TeamPattern {
  name: string;
  pattern: string;
  ignore_case?: boolean;
}

/** Finds the matches of a team's patterns in one decoded string. They may overlap. */
export function teamFinder(patterns: readonly TeamPattern[]): (text: string) => Secret[] {
  const compiled = patterns.map(({ name, pattern, ignore_case }) => ({
    kind: name,
    regex: new RegExp(pattern, ignore_case ? "dgiu" : "dgu"),
  }));
  const find = (text: string): Secret[] =>
    compiled.flatMap(({ kind, regex }) => {
      const found: Secret[] = [];
      regex.lastIndex = 0;
      for (let match = regex.exec(text); match; match = regex.exec(text)) {
        const [start, end] = match.indices?.groups?.secret ?? [match.index, regex.lastIndex];
        if (end > start) found.push({ kind, start, end });
        if (match[0] === "") regex.lastIndex += (text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1;
      }
      const isInBase64Data = base64DataTest(text);
      return found.filter((secret) => !isInBase64Data(secret));
    });
  return (text) => {
    if (!text.includes("\\")) return find(text);
    // A backslash may belong to JSON that is nested in the string, or to the secret, as in CORP\tom.
    const nested = decodeNestedEscapes(text);
    return [...find(nested.text).map(nested.source), ...find(text)];
  };
}
