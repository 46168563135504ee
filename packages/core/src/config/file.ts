import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { messageOf, TrajectoryError } from "../base/errors.ts";
import { type Config, resolveConfig } from "./config.ts";

const defaultConfigFile = "dsh.config.yaml";

/** Reads dsh.config.yaml. A file that was named must exist; the default one need not. */
export function readConfigFile(path?: string): Config {
  const file = path ?? defaultConfigFile;
  let parsed: unknown;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    // The parser takes a lone CR for part of a line, so that a first comment would swallow the file.
    parsed = parse(text.replace(/\r\n?/g, "\n"), { logLevel: "error" });
  } catch (error) {
    if (path === undefined && (error as NodeJS.ErrnoException).code === "ENOENT") return resolveConfig({});
    // The parser's message goes on to quote the file.
    const reason = messageOf(error).replace(/[:.]?(\n[\s\S]*)?$/, "");
    throw new TrajectoryError("invalid", "invalid_config", `${file} cannot be read: ${reason}.`);
  }
  return resolveConfig(parsed, file);
}
