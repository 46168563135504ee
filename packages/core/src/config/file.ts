import { readFileSync } from "node:fs";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { messageOf, TrajectoryError } from "../base/errors.ts";
import { type Config, resolveConfig } from "./config.ts";

const defaultConfigFile = "dsh.config.yaml";

/** Reads dsh.config.yaml. A file that was named must exist; the default one need not. */
export function readConfigFile(path?: string): Config {
  const file = path ?? defaultConfigFile;
  const lineCounter = new LineCounter();
  let document: Document;
  let parsed: unknown;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    // The parser takes a lone CR for part of a line, so that a first comment would swallow the file.
    document = parseDocument(text.replace(/\r\n?/g, "\n"), { logLevel: "error", lineCounter });
    if (document.errors[0]) throw document.errors[0];
    parsed = document.toJS();
  } catch (error) {
    if (path === undefined && (error as NodeJS.ErrnoException).code === "ENOENT") return resolveConfig({});
    // The parser's message goes on to quote the file.
    const reason = messageOf(error).replace(/[:.]?(\n[\s\S]*)?$/, "");
    throw new TrajectoryError("invalid", "invalid_config", `${file} cannot be read: ${reason}.`);
  }
  return resolveConfig(parsed, file, (keys) => {
    const offset = offsetOf(document.contents, keys);
    return offset === undefined ? undefined : lineCounter.linePos(offset).line;
  });
}

/** Where the last of the keys is that the file has. */
function offsetOf(node: unknown, [key, ...rest]: readonly PropertyKey[]): number | undefined {
  const pair = isMap(node)
    ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
    : undefined;
  const item = isSeq(node) && typeof key === "number" ? node.items[key] : undefined;
  const found = pair?.key ?? item;
  return isNode(found) ? (offsetOf(pair?.value ?? item, rest) ?? found.range?.[0]) : undefined;
}
