/**
 * Globs, with `*`, `**`, `?`, `[a-z]` and `{a,b}`, as RE2 patterns. Glob libraries make JavaScript's own regular
 * expressions, which backtrack, and use lookahead, which RE2 lacks.
 */
import { quoteRegex, regexProblem } from "./regex.ts";

/** A `**` that is a whole segment, with the slash that it may swallow; a run of stars; a class; one character. */
const token = /\/\*\*(?=$|[,}])|(?<=^|[/{,])\*\*(?:\/|(?=$|[,}]))|\*+|\[[^[\]/]+\]|./gsu;

/** Why a glob cannot be used, in words that follow its name. Check this before compiling it. */
export function globProblem(glob: string): string | undefined {
  if (glob.trim() === "") return "is empty";
  if (/^\s*!|[!@+]\(/.test(glob))
    return "may hold *, **, ?, [a-z] and {a,b}, but no negation or extended glob";
  if (/^\s*\{(?:[^}]*,)?(?:[/~]|\.\.?\/)/.test(glob))
    return "has /, ~, ./ or ../ at the start of a choice in braces; write the choices as separate globs";
  let depth = 0;
  for (const [text] of glob.matchAll(token)) {
    if (text === "{") depth++;
    if (text === "}" && --depth < 0) break;
  }
  return depth === 0 ? regexProblem(globSource(glob)) : "has a brace with no partner";
}

/** Web frameworks name folders `[slug]`, so a class also stands for itself, and only so if it is no valid class. */
function classSource(text: string): string {
  const negated = /^\[[!^]./u.test(text);
  const members = text.slice(negated ? 2 : 1, -1).replace(/[\\^:]/g, "\\$&");
  const source = negated ? `[^${members.replace(/-$/, "\\-")}/]` : `[${members}]`;
  return regexProblem(source) ? quoteRegex(text) : `(?:${source}|${quoteRegex(text)})`;
}

/** A pattern to match a whole text with. In a `name`, such as a tool's, a slash is like any other character. */
export function globSource(glob: string, of: "path" | "name" = "path"): string {
  const character = of === "path" ? "[^/]" : ".";
  let depth = 0;
  const source = glob.replace(token, (text, at: number) => {
    if (text === "/**") return "(?:/.*)?";
    if (text === "**/") return "(?:.*/)?";
    if (text === "**" && /^[/{,]?$/.test(glob.charAt(at - 1)) && /^[,}]?$/.test(glob.charAt(at + 2)))
      return ".*";
    if (text.startsWith("*")) return `${character}*`;
    if (text === "?") return character;
    if (text.startsWith("[") && text.length > 1) return classSource(text);
    if (text === "{" || text === "}") {
      depth += text === "{" ? 1 : -1;
      return text === "{" ? "(?:" : ")";
    }
    return text === "," && depth > 0 ? "|" : quoteRegex(text);
  });
  return `(?s:${source})`;
}
