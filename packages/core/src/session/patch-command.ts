/** Tells a command line that only applies a patch from one that may run something else too. */

const start = /^(?:cd (['"]?)[\w@%+=:,./~\\-]*[\w./~-]\1 && )?apply_?patch[ \t]+/;
const hereDocument = /^<<-?[ \t]*(['"]?)(\w+)\1[ \t]*\r?\n/;

/** Whether the line hands `apply_patch` one text, in which the shell expands nothing, and then ends. */
export function onlyAppliesPatch(line: string): boolean {
  const [program] = start.exec(line) ?? [];
  if (!program) return false;
  const rest = line.slice(program.length);
  const [opening, quote, closingWord] = hereDocument.exec(rest) ?? [];
  if (!opening) return isOneQuotedWord(rest);
  const body = rest.slice(opening.length);
  const endsEarly = body
    .split("\n")
    .slice(0, -1)
    .some((text) => text.trim() === closingWord);
  return !endsEarly && (quote !== "" || !/[$`]|\\\n/.test(body));
}

function isOneQuotedWord(text: string): boolean {
  const [quote] = text;
  const inside = text.slice(1, -1);
  if (text.at(-1) !== quote) return false;
  if (quote === "'") return !inside.replaceAll("'\\''", "").includes("'");
  return quote === '"' && !/["$`]/.test(inside.replace(/\\./gs, ""));
}
