import type { Span } from "./unescape.ts";

export interface Secret extends Span {
  kind: string;
}

const maskPattern = /\[REDACTED:[\w-]{1,40}\]/g;
const kindOf = (mask: string): string => mask.slice("[REDACTED:".length, -1);

/** The masks that a text already holds, in order. */
export function findMasks(text: string): Secret[] {
  return Array.from(text.matchAll(maskPattern), ({ index, 0: mask }) => ({
    kind: kindOf(mask),
    start: index,
    end: index + mask.length,
  }));
}

/** The kinds that the masks in a text name, each once. */
export const kindsMasked = (text: string): string[] => [...new Set(text.match(maskPattern))].map(kindOf);

/** Secrets in order, those that overlap joined under the kind of the first. It sorts its argument. */
export function joinOverlaps(secrets: Secret[]): Secret[] {
  const joined: Secret[] = [];
  for (const secret of secrets.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && secret.start < last.end)
      joined[joined.length - 1] = { ...last, end: Math.max(last.end, secret.end) };
    else joined.push(secret);
  }
  return joined;
}

/** What is left of the secrets once the masks are taken out. Both lists are in order, without overlaps. */
export function withoutMasks(secrets: Secret[], masks: Span[]): Secret[] {
  const left: Secret[] = [];
  let next = 0;
  for (const { kind, start, end } of secrets) {
    let from = start;
    for (let mask = masks[next]; mask && mask.start < end; mask = masks[++next]) {
      if (mask.start > from) left.push({ kind, start: from, end: mask.start });
      from = Math.max(from, mask.end);
      if (mask.end > end) break;
    }
    if (from < end) left.push({ kind, start: from, end });
  }
  return left;
}

export function applyMasks(text: string, secrets: Secret[]): string {
  const pieces: string[] = [];
  let [kept, mask] = [0, { kind: "", text: "" }];
  for (const { kind, start, end } of secrets) {
    if (kind !== mask.kind) mask = { kind, text: `[REDACTED:${kind}]` };
    pieces.push(text.slice(kept, start), mask.text);
    kept = end;
  }
  pieces.push(text.slice(kept));
  return pieces.join("");
}
