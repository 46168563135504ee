import { posix } from "node:path";
import type * as z from "zod";
import { messageOf, unsupportedFormat } from "../base/errors.ts";
import { asObject } from "../base/json/value.ts";
import { truncate } from "../base/text.ts";
import type { Verdict } from "./verdict.ts";

/** A manifest or a proof is read whole, so its size needs a bound. */
const documentBytesMax = 256 * 1024 * 1024;

/** Files to verify. Nothing about them is trusted. */
export interface Folder {
  /** Every file, with `/` between the parts of its path. */
  paths: ReadonlySet<string>;
  /** `path` is one of `paths`. */
  read(path: string): AsyncIterable<Buffer>;
}

export function hasFile(verdict: Verdict, folder: Folder, path: string): boolean {
  if (!folder.paths.has(path)) verdict.fail("file_missing", `${path} is missing.`);
  return folder.paths.has(path);
}

/** What the file managers of macOS, Windows and KDE leave in a folder that someone has looked at. */
const fileManagersOwn = new Set([
  ".DS_Store",
  ".localized",
  "Thumbs.db",
  "ehthumbs.db",
  "desktop.ini",
  ".directory",
]);

/** Fails for each file that is no part of the download, since whoever is given the folder would take it for one. */
export function checkNothingAdded(
  verdict: Verdict,
  folder: Folder,
  belongs: (path: string) => boolean,
): void {
  const isKnown = (path: string): boolean => belongs(path) || fileManagersOwn.has(posix.basename(path));
  const known = new Set([...folder.paths].filter(isKnown).flatMap((path) => [path, posix.dirname(path)]));
  const passed: string[] = [];
  for (const path of folder.paths) {
    if (belongs(path)) continue;
    // On some disks and in zip files, macOS keeps the attributes of NAME in ._NAME.
    const described = path.replace(/^__MACOSX\//, "").replace(/(^|\/)\._(?=[^/]+$)/, "$1");
    if (isKnown(path) || (posix.basename(path).startsWith("._") && known.has(described))) passed.push(path);
    else verdict.fail("file_added", `${path} was added: it is no part of the ${verdict.subject}.`);
  }
  if (passed.length > 0)
    verdict.notProven.push(`Files that a file manager left: ${truncate(passed.join(", "), 300)}.`);
}

export async function readWhole(verdict: Verdict, folder: Folder, path: string): Promise<Buffer | undefined> {
  if (!hasFile(verdict, folder, path)) return undefined;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of folder.read(path)) {
    bytes += chunk.length;
    if (bytes > documentBytesMax) return void verdict.fail("unreadable", `${path} is too large.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A JSON document of the given shape. Its `version`, if it has one, is at most `version`. */
export function parseDocument<T>(
  verdict: Verdict,
  name: string,
  bytes: Uint8Array,
  schema: z.ZodType<T>,
  version: number,
): T | undefined {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    return void verdict.fail("unreadable", `${name} is not JSON: ${messageOf(error)}`);
  }
  const stated = asObject(value).version;
  if (typeof stated === "number" && stated > version) throw unsupportedFormat(name, stated);
  const { data, error } = schema.safeParse(value);
  const issue = error?.issues[0];
  if (issue)
    verdict.fail(
      "unreadable",
      `${name} is malformed at ${issue.path.join(".") || "its top"}: ${issue.message}.`,
    );
  return data;
}
