import type { Span } from "./unescape.ts";

const line = /(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nrt]))[A-Za-z0-9+/]{60}[A-Za-z0-9+/]*/g;
/** A line break, as it is or as JSON writes it. */
const lineBreak = /^(?:\r?\n|(?:\\+r)?\\+n)$/;
/** PNG, JPEG, GIF, RIFF and PDF. */
const fileStart = /^(?:iVBORw0KGgo|\/9j\/|R0lGOD|UklGR|JVBERi0)/;
/** Shorter than this, a run of base64's characters may well be a path or a URL. */
const charsMin = 160;

/** The runs of base64 data in a text, on one line or wrapped. */
function findBase64Data(text: string): Span[] {
  const runs: Span[] = [];
  for (const { index, 0: found } of text.matchAll(line)) {
    const last = runs.at(-1);
    if (last && lineBreak.test(text.slice(last.end, index))) last.end = index + found.length;
    else runs.push({ start: index, end: index + found.length });
  }
  return runs.filter(({ start, end }) => end - start >= charsMin || fileStart.test(text.slice(start, end)));
}

/** Tests whether a match is merely a part of base64 data, such as an image. Give it matches in their order. */
export function base64DataTest(text: string): (match: Span) => boolean {
  let runs: Span[] | undefined;
  let next = 0;
  return ({ start, end }) => {
    runs ??= findBase64Data(text);
    while ((runs[next]?.end ?? end) < end) next++;
    const run = runs[next];
    return run !== undefined && run.start <= start && (run.start < start || run.end > end);
  };
}
