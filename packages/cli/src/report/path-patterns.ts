import { posix } from "node:path";
import { leavesFolder, normalPath, placedGlobs, placedPaths } from "@trajectory/core/patterns";
import picomatch from "picomatch";

type PathTest = (path: string) => boolean;

/** Web frameworks name folders `(admin)` and `[...slug]`, so a pattern's brackets also stand for themselves. */
const readingsOf = (glob: string): string[] => [glob, glob.replace(/[()[\]]/g, "\\$&")];

/** Paths are read as rules read them. The gate's options also take extended globs, which only picomatch runs. */
function matcher(patterns: string[], root: string, anywhere: boolean): PathTest {
  const globs = patterns
    .map((pattern) => normalPath(pattern.trim()))
    .map((glob) => (leavesFolder(glob) ? posix.join(normalPath(root), glob) : glob))
    .flatMap((glob) => placedGlobs(glob, { anywhere }));
  const matches = picomatch(globs.flatMap(readingsOf), { dot: true, nocase: anywhere, nonegate: true });
  const folder = posix.resolve(normalPath(root));
  return (path) => placedPaths(path, folder, { anywhere }).some((placed) => matches(placed));
}

/** It errs towards refusing: at any depth, since the agent's checkout may be anywhere, and in any case. */
export function isForbidden(patterns: string[], root: string): PathTest {
  return matcher(patterns, root, true);
}

export function isOutside(patterns: string[], root: string): PathTest {
  const allowed = matcher(patterns, root, false);
  return (path) => !allowed(path);
}
