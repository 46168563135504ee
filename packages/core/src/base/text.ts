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
export const wellFormed = (text: string): string => text.toWellFormed();

/**
 * Normalizing takes time in the square of a run of combining characters, so text is normalized in short chunks.
 * A chunk goes on through up to 30 marks or other characters that compose with the one before, so that no real
 * letter is split: Unicode's stream-safe format (UAX #15) allows no longer run.
 */
const normalizationChunk = /.{1,64}(?:\p{M}|[\u1160-\u11ff]|\u{16d67}|\u{16d68}){0,30}/gsu;
/** Text with no character from U+0300 up is already in composed form. */
const mayCompose = /[\u0300-\uffff]/;

/** The form in which searches compare: one case, and accents composed. It takes linear time on any text. */
export function foldCase(text: string): string {
  const folded = text.toLowerCase().toUpperCase();
  if (!mayCompose.test(folded)) return folded;
  return folded.replace(normalizationChunk, (chunk) =>
    mayCompose.test(chunk) ? chunk.normalize("NFC") : chunk,
  );
}

/** `1,000,000`. Intl would do the same, at the price of loading locale data into a cold function. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
