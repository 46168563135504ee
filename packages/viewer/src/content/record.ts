import { skipString } from "@trajectory/core";

/** An event as a read returns it, less the marks that the read added: the bytes that were hashed. */
export function recordOf(eventJson: string): string {
  return eventJson.replace(/(?:,"inherited":true)?(?:,"restoredAway":true)?\}$/, "}");
}

const marginDepthMax = 12;

/**
 * Indents minified JSON, or any start of it, by adding white space only. Parsing it and writing it again
 * would reorder keys and respell numbers and escapes.
 */
export function indentJson(json: string): string {
  let text = "";
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(depth, marginDepthMax))}`;
  for (let at = 0; at < json.length; ) {
    const empty = json.startsWith("{}", at) || json.startsWith("[]", at);
    const end = json[at] === '"' ? skipString(json, at) : at + (empty ? 2 : 1);
    const token = json.slice(at, end);
    at = end;
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") {
      depth--;
      text += newLine();
    }
    text += token;
    if (token === "{" || token === "[" || token === ",") text += newLine();
    if (token === ":") text += " ";
  }
  return text;
}
