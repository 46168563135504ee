export interface Span {
  start: number;
  end: number;
}

/** Text in which some escapes were replaced, and the way back to where each character was written. */
export interface Unescaped {
  text: string;
  source<T extends Span>(span: T): T;
}

/** Replaces each match of `escapes`, whose one group is what follows the backslashes. */
function replaceEscapes(written: string, escapes: RegExp, replacement: (code: string) => string): Unescaped {
  // For each escape: its place in the result, and how much shorter the result is from there on.
  const positions: number[] = [];
  const shifts: number[] = [];
  const pieces: string[] = [];
  let [kept, shift] = [0, 0];
  escapes.lastIndex = 0;
  for (let match = escapes.exec(written); match; match = escapes.exec(written)) {
    const replaced = replacement(match[1] as string);
    if (match.index > kept) pieces.push(written.slice(kept, match.index));
    pieces.push(replaced);
    positions.push(match.index - shift);
    shift += match[0].length - replaced.length;
    shifts.push(shift);
    kept = escapes.lastIndex;
  }
  const text = kept === 0 ? written : pieces.join("") + written.slice(kept);
  const locate = (position: number): number => {
    let low = 0;
    for (let high = positions.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((positions[middle] ?? 0) < position) low = middle + 1;
      else high = middle;
    }
    return position + (shifts[low - 1] ?? 0);
  };
  return { text, source: (span) => ({ ...span, start: locate(span.start), end: locate(span.end) }) };
}

const named: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

const decode = (code: string): string =>
  code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (named[code] ?? code);

/** Decodes what stands between the quotes of one JSON string. */
export const decodeEscapes = (written: string): Unescaped =>
  replaceEscapes(written, /\\(u[0-9a-fA-F]{4}|.)/g, decode);

/** Decodes what is left of escapes in a string that itself holds JSON or source code, however deeply nested. */
export const decodeNestedEscapes = (text: string): Unescaped =>
  replaceEscapes(text, /(?<!\\)\\+(u[0-9a-fA-F]{4}|[nrt"/])/g, decode);

/** A `\u` escape of a character that `JSON.stringify` writes as it is or more briefly, at any depth of nesting. */
const needlessEscape = /\\(?<!\\\\)\\*u(00(?:[2-6][0-9a-fA-F]|7[0-9a-eA-E]|0[9aAdD]))/g;
const usualSpellings = Array.from({ length: 128 }, (_, code) =>
  JSON.stringify(String.fromCharCode(code)).slice(1, -1),
);
const usualSpelling = (hex: string): string => usualSpellings[Number.parseInt(hex, 16)] as string;

/** Drops the backslashes before slashes. A text can have one at every other character, so no list of them is kept. */
function withPlainSlashes(written: string): Unescaped {
  const text = written.replace(/\\(?<!\\\\)\\*\//g, "/");
  let [inText, inWritten] = [0, 0];
  const locate = (position: number): number => {
    for (; inText < position; inText++)
      inWritten = 1 + (text[inText] === "/" ? written.indexOf("/", inWritten) : inWritten);
    return inWritten;
  };
  return {
    text,
    source: (span) =>
      text.length === written.length ? span : { ...span, start: locate(span.start), end: locate(span.end) },
  };
}

/**
 * JSON text with each ASCII character in its usual spelling, so that no choice of escapes hides a secret. `source`
 * must be given spans in their order.
 */
export function normalizeEscapes(json: string): Unescaped {
  if (!/\\(?:\/|u00[0-7])/.test(json)) return { text: json, source: (span) => span };
  const outer = replaceEscapes(json, needlessEscape, usualSpelling);
  // The characters of a nested escape may themselves have been escaped.
  const inner = replaceEscapes(outer.text, needlessEscape, usualSpelling);
  const { text, source } = withPlainSlashes(inner.text);
  return { text, source: (span) => outer.source(inner.source(source(span))) };
}
