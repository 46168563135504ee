export interface Span {
  start: number;
  end: number;
}

/** Text with its escapes decoded, and the way back to where each character was written. */
export interface Unescaped {
  text: string;
  source<T extends Span>(span: T): T;
}

const named: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

/** The escapes of one JSON string. */
export const jsonEscapes = /\\(u[0-9a-fA-F]{4}|.)/g;

/** What is left of escapes in a string that itself holds JSON or source code, however deeply nested. */
export const nestedEscapes = /(?<!\\)\\+(u[0-9a-fA-F]{4}|[nrt"/])/g;

export function unescapeText(written: string, escapes: RegExp): Unescaped {
  const positions: number[] = [];
  const shifts: number[] = [];
  let shift = 0;
  const text = written.replace(escapes, (whole: string, code: string, at: number) => {
    positions.push(at - shift);
    shift += whole.length - 1;
    shifts.push(shift);
    return code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (named[code] ?? code);
  });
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
