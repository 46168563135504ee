/** What one UTF-16 unit can take in UTF-8. */
export const bytesPerCharMax = 3;

/** The start of `text`, at most `charsMax` UTF-16 units long, never cut inside a surrogate pair. */
export function truncate(text: string, charsMax: number): string {
  if (text.length <= charsMax) return text;
  return `${text.slice(0, charsMax - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** A one-line extract. */
export function preview(text: string, charsMax: number): string {
  return truncate(
    text
      .trimStart()
      .slice(0, charsMax * 8)
      .replace(/\s\s+|[^\S ]/g, " ")
      .trimEnd(),
    charsMax,
  );
}

// Controls but tab and line feed, lone surrogates, and the overrides that reorder what a reader sees.
const invisible = /[^\P{Cc}\t\n]|[\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

/** The same and all surrogates, in a form that is several times quicker to rule out. */
const suspect = /[^\t\n -~\u00a0-\u2029\u202f-\u2065\u206a-\ud7ff\ue000-\uffff]/;

/** Spells out as `\u001b` each character that a terminal, page or spreadsheet would obey or drop. */
export function visible(text: string): string {
  if (!suspect.test(text)) return text;
  return text
    .replaceAll("\r\n", "\n")
    .replace(invisible, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Replaces lone surrogates, for one of which a model's API or an SQL engine refuses all that it is sent. */
export const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, "\ufffd");

/** The form in which searches compare: one case, and accents composed. */
export function foldCase(text: string): string {
  return text.toLowerCase().toUpperCase().normalize("NFC");
}

/** `1,000,000`. Intl would do the same, at the price of loading locale data into a cold function. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
