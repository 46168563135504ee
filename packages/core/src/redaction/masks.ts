import type { Secret } from "./finder.ts";
import type { Span } from "./unescape.ts";

export const maskHint = String.raw`\[REDACTED:`;

export const maskOf = (kind: string): string => `[REDACTED:${kind}]`;

/** The masks of known kinds that a text already holds. */
export function findMasks(text: string, kinds: ReadonlySet<string>): Secret[] {
  return [...text.matchAll(/\[REDACTED:([\w-]{1,40})\]/g)]
    .map(({ index, 0: mask, 1: kind = "" }) => ({ kind, start: index, end: index + mask.length }))
    .filter(({ kind }) => kinds.has(kind));
}

/** Secrets in order, those that overlap joined under the kind of the first. */
export function joinOverlaps(secrets: Secret[]): Secret[] {
  const joined: Secret[] = [];
  for (const secret of secrets.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && secret.start < last.end) last.end = Math.max(last.end, secret.end);
    else joined.push({ ...secret });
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
  let masked = "";
  let kept = 0;
  for (const { kind, start, end } of secrets) {
    masked += text.slice(kept, start) + maskOf(kind);
    kept = end;
  }
  return masked + text.slice(kept);
}
