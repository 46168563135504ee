import type { Rule } from "./rules.ts";
import type { Span } from "./unescape.ts";

export interface Secret extends Span {
  kind: string;
}

export type Finder = (text: string) => Secret[];

const base64Lines = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60}[A-Za-z0-9+/]*/g;
const fileStart = /^(?:iVBORw0KGgo|\/9j\/|R0lGOD|UklGR|JVBERi0)/;
/** Shorter than this, a run of base64's characters may well be a path or a URL. */
const blobCharsMin = 160;

/** Finds every rule's matches, in the rules' order. They may overlap. */
export function createFinder(
  rules: readonly (Omit<Rule, "hint"> & { hint?: string; flags?: string })[],
): Finder {
  const compiled = rules.map((rule) => ({
    ...rule,
    hint: rule.hint === undefined ? undefined : new RegExp(rule.hint),
    regex: new RegExp(rule.pattern, `dg${rule.flags ?? ""}`),
  }));
  return (text) => {
    let blobs: Span[] | undefined;
    return compiled.flatMap(({ kind, hint, regex, chance }) => {
      if (hint && !hint.test(text)) return [];
      const found: Secret[] = [];
      regex.lastIndex = 0;
      for (let match = regex.exec(text); match; match = regex.exec(text)) {
        const [start, end] = match.indices?.groups?.secret ?? [match.index, regex.lastIndex];
        if (end > start) found.push({ kind, start, end });
        if (match[0] === "") regex.lastIndex += (text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1;
      }
      if (!chance || found.length === 0) return found;
      blobs ??= findBlobs(text);
      return outside(found, blobs);
    });
  };
}

/** Stretches of base64 data, on one line or wrapped. */
function findBlobs(text: string): Span[] {
  const blobs: Span[] = [];
  for (const { index, 0: line } of text.matchAll(base64Lines)) {
    const last = blobs.at(-1);
    if (last && index - last.end <= 2 && text[index - 1] === "\n") last.end = index + line.length;
    else blobs.push({ start: index, end: index + line.length });
  }
  return blobs.filter(
    ({ start, end }) => end - start >= blobCharsMin || fileStart.test(text.slice(start, end)),
  );
}

/** The secrets that are not a mere part of a blob. Both lists are in order. */
function outside(secrets: Secret[], blobs: Span[]): Secret[] {
  let next = 0;
  return secrets.filter(({ start, end }) => {
    while ((blobs[next]?.end ?? end) < end) next++;
    const blob = blobs[next];
    return !blob || blob.start > start || (blob.start === start && blob.end === end);
  });
}
