/** Finds a search's text as the server does: in any case, with its accents composed or not. */
export function patternFor(search: string): RegExp | undefined {
  if (!search) return undefined;
  const spellings = new Set([search.normalize("NFC"), search.normalize("NFD"), search.toUpperCase()]);
  const escaped = [...spellings].map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  return new RegExp(`(${escaped.join("|")})`, "iu");
}

/** The text around the first match from `start` on, cut between characters. */
export function aroundMatch(text: string, pattern: RegExp, start = 0): string | undefined {
  const match = pattern.exec(text.slice(start));
  if (!match) return undefined;
  const at = start + match.index;
  const extract = text.slice(Math.max(0, at - 60), at + match[0].length + 160);
  return extract.replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "").replace(/\s+/g, " ");
}
