/**
 * Holds the paths that agents write against the globs that people write. Both are normalised, and then given a
 * first segment that says where they count from, so that a glob only ever meets a path of its own kind.
 */
import { posix } from "node:path";
import { globSource } from "./glob.ts";
import { regexSet } from "./regex.ts";

export interface PathOptions {
  /** A relative glob matches at any depth, also outside the working folder, and every glob in any letter case. */
  anywhere: boolean;
}

/**
 * Agents on Windows record backslashes and drives, and any agent may write `a/../b` or a `file:` URL, and macOS
 * may store an accent apart from its letter. The agent's home folder is not known here, so `~` is a folder of its
 * own, outside the working folder.
 */
export function normalPath(path: string): string {
  const slashed = path
    .normalize()
    .replaceAll("\\", "/")
    .replace(/^file:\/\//i, "/");
  return posix.normalize(slashed.replace(/^(?:[A-Za-z]:\/|~(?:\/|$))/, "/$&"));
}

export const leavesFolder = (path: string): boolean => /^\.\.(?:\/|$)/.test(path);

/** Stands in for a working folder that was not recorded. Every absolute path is outside it. */
const unknownFolder = "/\0/\0/\0/\0";

/** The globs that a user's pattern stands for. One that names a folder covers all that is in it. */
export function placedGlobs(pattern: string, { anywhere }: PathOptions): string[] {
  const glob = normalPath(pattern.trim()).replace(/\/$/, "");
  const inside = glob === "." ? "inside" : `inside/${anywhere ? "**/" : ""}${glob}`;
  const placed = /^(?:\/|$)/.test(glob) ? `absolute${glob}` : leavesFolder(glob) ? `outside/${glob}` : inside;
  return placed.endsWith("/**") ? [placed] : [placed, `${placed}/**`];
}

/** The forms of a path that `placedGlobs` are held against. `folder` is the agent's working folder. */
export function placedPaths(path: string, folder: string | undefined, { anywhere }: PathOptions): string[] {
  const root = posix.resolve("/", normalPath(folder || unknownFolder));
  const absolute = posix.resolve(root, normalPath(path));
  const relative = posix.relative(root, absolute);
  if (!leavesFolder(relative)) return [`absolute${absolute}`, posix.join("inside", relative)];
  return [`absolute${absolute}`, `outside/${relative}`, ...(anywhere ? [`inside${absolute}`] : [])];
}

/** Finds which of many patterns match a path. Each stands for a value, which may come back more than once. */
export function pathSet<Value>(
  entries: readonly (readonly [pattern: string, value: Value])[],
  options: PathOptions,
): (path: string, folder?: string) => Value[] {
  // The last of a pattern's globs ends in `/**`, which here also matches the folder itself.
  const sourceOf = (pattern: string): string => globSource(placedGlobs(pattern, options).at(-1) ?? "");
  const matching = regexSet(
    entries.map(([pattern, value]) => [sourceOf(pattern), value] as const),
    { whole: true, ignoreCase: options.anywhere },
  );
  return (path, folder) => placedPaths(path, folder, options).flatMap(matching);
}

/** Whether any of the patterns matches a path. */
export function pathMatcher(
  patterns: readonly string[],
  options: PathOptions,
): (path: string, folder?: string) => boolean {
  const matching = pathSet(
    patterns.map((pattern) => [pattern, true] as const),
    options,
  );
  return (path, folder) => matching(path, folder).length > 0;
}
