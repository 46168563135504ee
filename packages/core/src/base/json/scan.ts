/**
 * Finds where values start and end in JSON text without decoding them. Records keep a client's own
 * characters and digits, which a round trip through `JSON.parse` would not. Nothing here validates.
 */

const quote = 0x22;
const backslash = 0x5c;
const comma = 0x2c;

const isSpace = (code: number): boolean => code === 0x20 || code === 0x0a || code === 0x0d || code === 0x09;
const opens = (code: number): boolean => code === 0x7b || code === 0x5b;
const closes = (code: number): boolean => code === 0x7d || code === 0x5d;

export function skipSpace(text: string, start: number): number {
  let at = start;
  while (isSpace(text.charCodeAt(at))) at++;
  return at;
}

/** The position after the string that opens at `start`; the text's length if it never closes. */
export function skipString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === backslash) before--;
    if ((at - before) % 2 === 1) return at + 1;
  }
  return text.length;
}

export interface Extent {
  end: number;
  /** How deep its arrays and objects nest. */
  depth: number;
  /** Whether it holds white space outside strings. */
  spaced: boolean;
}

/** Measures the value at `start`, giving up as soon as it nests deeper than `depthMax`. */
export function measureValue(text: string, start: number, depthMax = Number.POSITIVE_INFINITY): Extent {
  const first = text.charCodeAt(start);
  if (first === quote) return { end: skipString(text, start), depth: 0, spaced: false };
  if (!opens(first)) return { end: skipScalar(text, start), depth: 0, spaced: false };
  let level = 0;
  let depth = 0;
  let spaced = false;
  let at = start;
  do {
    const code = text.charCodeAt(at);
    at = code === quote ? skipString(text, at) : at + 1;
    if (opens(code)) depth = Math.max(depth, ++level);
    else if (closes(code)) level--;
    else if (isSpace(code)) spaced = true;
  } while (level > 0 && at < text.length && depth <= depthMax);
  return { end: at, depth, spaced };
}

function skipScalar(text: string, start: number): number {
  let at = start + 1;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === comma || closes(code) || isSpace(code)) break;
  }
  return at;
}

/** Valid JSON without the white space between its tokens, and so on one line. */
export function minify(text: string): string {
  const parts: string[] = [];
  let kept = 0;
  for (let at = 0; at < text.length; ) {
    const code = text.charCodeAt(at);
    if (code === quote) at = skipString(text, at);
    else if (!isSpace(code)) at++;
    else {
      parts.push(text.slice(kept, at));
      at = skipSpace(text, at);
      kept = at;
    }
  }
  return parts.join("") + text.slice(kept);
}

/** Walks the valid, minified array or object at `start`, and returns its end. `read` does so for each item. */
export function walkItems(text: string, start: number, read: (start: number) => number): number {
  let at = start + 1;
  while (at < text.length && !closes(text.charCodeAt(at))) {
    at = read(at);
    if (text.charCodeAt(at) === comma) at++;
  }
  return at + 1;
}

/** The text of each element of a valid, minified array. */
export function rawElements(array: string): string[] {
  const elements: string[] = [];
  walkItems(array, 0, (at) => {
    const { end } = measureValue(array, at);
    elements.push(array.slice(at, end));
    return end;
  });
  return elements;
}

export type RawMember = [name: string, json: string];

/** The members of the valid, minified object at `start`, repeats included. `endOf` steps over each value. */
export function readMembers(
  text: string,
  start: number,
  endOf = (_name: string, at: number): number => measureValue(text, at).end,
): { members: RawMember[]; end: number } {
  const members: RawMember[] = [];
  const end = walkItems(text, start, (at) => {
    const colon = skipString(text, at);
    const name = decodeString(text, at, colon);
    const valueEnd = endOf(name, colon + 1);
    members.push([name, text.slice(colon + 1, valueEnd)]);
    return valueEnd;
  });
  return { members, end };
}

export const rawMembers = (object: string): RawMember[] => readMembers(object, 0).members;

/** The value of the string literal that spans `start` to `end`, quotes included. */
export function decodeString(text: string, start: number, end: number): string {
  const inner = text.slice(start + 1, end - 1);
  return inner.includes("\\") ? (JSON.parse(text.slice(start, end)) as string) : inner;
}
