/**
 * Reads a page of the manual as steps to follow.
 *
 * - In a `console` block, a line that starts with `$ ` is a command, and the lines after it are what it prints. A
 *   command goes on after a line that ends in `\`, and through a here-document that ends in `END`.
 * - `…` stands for any part of a line, and by itself for any number of lines.
 * - A `yaml` block whose first line is a comment with a file's name is added to that file.
 * - A command must succeed, unless the next one is `echo $?`. One that ends in `&` keeps running.
 * - A shell block that CI cannot run opens with `# Needs AWS` or `# Needs an identity provider`.
 */
import MarkdownIt from "markdown-it";

export interface Step {
  command: string;
  shown: string;
}

const mark = /^# Needs (?:AWS|an identity provider)\b/;
/** Any other block, one with no language included, is taken for a shell's. */
const otherLanguages = ["yaml", "json", "toml", "js", "ts", "python", "sql", "text"];
const commandPattern = /^\$ ((?:.*\\\n)*(?:.*<<'END'\n[\s\S]*?\nEND|.*))\n/m;

/** The page's steps, and the lines of its other shell blocks that have no mark. */
export function readPage(markdown: string) {
  const steps: Step[] = [];
  const notRun: string[] = [];
  for (const { type, info, content } of new MarkdownIt().parse(markdown, {})) {
    if (!["fence", "code_block"].includes(type) || mark.test(content)) continue;
    const file = info === "yaml" && /^# (\S+\.yaml)\n/.exec(content)?.[1];
    if (file) steps.push({ command: `cat >> ${file} <<'END'\n${content}END`, shown: "" });
    else if (info === "console" && content.startsWith("$ ")) {
      const [, ...parts] = content.split(commandPattern);
      while (parts.length > 0) steps.push({ command: parts.shift(), shown: parts.shift() });
    } else if (!otherLanguages.includes(info))
      notRun.push(...content.split("\n").flatMap((line) => line.replace(/\s*#.*/, "") || []));
  }
  return { steps, notRun };
}

/** A table's columns are as wide as what varies in them, so spacing is not compared. */
const linesOf = (text: string) => text.split("\n").flatMap((line) => line.replace(/\s+/g, " ").trim() || []);

export function printsAsShown(printed: string, shown: string): boolean {
  const pattern = linesOf(shown).map((line) =>
    line === "…" ? "(?:.*\n)*" : `${line.split("…").map(RegExp.escape).join(".*")}\n`,
  );
  return new RegExp(`^${pattern.join("")}$`).test([...linesOf(printed), ""].join("\n"));
}
