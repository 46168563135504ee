/** Parses only the Markdown that can be drawn without losing what an agent wrote. */
import MarkdownIt, { type Token } from "markdown-it";

// Each of these rules takes characters out of ordinary technical text: `[ERROR]: text`, `a[0](x)`, `C:\_x`, `&amp;`.
const lossyRules = ["reference", "link", "autolink", "escape", "entity", "strikethrough", "lheading"];

const parser = new MarkdownIt({ html: false, linkify: false }).disable(lossyRules);
// No image is fetched, so no address needs refusing or rewriting: each is shown as it was written.
parser.validateLink = () => true;
parser.normalizeLink = (url) => url;

const isBlank = ({ type, content }: Token): boolean => type === "text" && content === "";

/** The text that a token puts beside its neighbour. Code counts as a word, and a line's end as a space. */
function faceOf(token: Token | undefined): string {
  if (!token || token.type.endsWith("break")) return " ";
  if (token.type === "code_inline") return "x";
  return token.type === "text" ? token.content : token.markup;
}

/** Whether asterisks stand around whole words, as bold text does and a glob or a power does not. */
function isBold(tokens: Token[], open: number, close: number): boolean {
  const face = (at: number): string => faceOf(tokens[at]);
  return (
    tokens[open]?.markup === "**" &&
    /(?:\s|[(]|[^\p{ASCII}])$/u.test(face(open - 1).slice(-2)) &&
    /^[^./*]/.test(face(open + 1)) &&
    !/[/*]$/.test(face(close - 1).slice(-1)) &&
    /^(?:\s|[.,:;!?)]+(?:\s|$)|[^\p{ASCII}])/u.test(face(close + 1))
  );
}

/** Turns all emphasis but plain bold back into the characters that were typed. */
function withTypedEmphasis(inline: Token[]): Token[] {
  const tokens = inline.filter((token) => !isBlank(token));
  const opened: number[] = [];
  for (const [at, { nesting }] of tokens.entries()) {
    if (nesting === 1) opened.push(at);
    const open = nesting === -1 ? opened.pop() : undefined;
    if (open === undefined || isBold(tokens, open, at)) continue;
    for (const token of [tokens[open], tokens[at]] as Token[])
      Object.assign(token, { type: "text", nesting: 0, content: token.markup });
  }
  return tokens;
}

function textOf(token: Token): string {
  if (token.type === "inline") return (token.children ?? []).map(textOf).join("");
  return token.info + token.content + (token.attrGet("src") ?? "");
}

const lettersIn = (text: string): number => text.replace(/[^\p{L}\p{N}]+/gu, "").length;

/** Undefined if a word would still be lost, such as a cell past a table's last column. */
export function markdownTokens(text: string): Token[] | undefined {
  const tokens = parser.parse(text, {});
  for (const token of tokens)
    if (token.type === "inline") token.children = withTypedEmphasis(token.children ?? []);
  return lettersIn(tokens.map(textOf).join("")) < lettersIn(text) ? undefined : tokens;
}
