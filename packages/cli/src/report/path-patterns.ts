import { posix } from "node:path";
import picomatch from "picomatch";

type PathTest = (path: string) => boolean;

/**
 * Agents on Windows record backslashes and drives, and any agent may write `a/../b` or a `file:` URL. The agent's
 * home folder is not known here, so `~` is a folder of its own, outside the root.
 */
function normal(path: string): string {
  const slashed = path.replaceAll("\\", "/").replace(/^file:\/\//i, "/");
  return posix.normalize(slashed.replace(/^(?:[A-Za-z]:\/|~(?:\/|$))/, "/$&"));
}

/** Web frameworks name folders `(admin)` and `[...slug]`, so a pattern's brackets also stand for themselves. */
const readingsOf = (glob: string): string[] => [glob, glob.replace(/[()[\]]/g, "\\$&")];

const leavesRoot = /^\.\.(?:\/|$)/;

/** Absolute patterns are held against the whole path, and the others against the path from `root`. */
function matcher(patterns: string[], root: string, anywhere: boolean): PathTest {
  const globs = patterns
    .map((pattern) => normal(pattern.trim()))
    .map((glob) => (leavesRoot.test(glob) ? posix.join(normal(root), glob) : glob).replace(/\/$/, ""));
  const compile = (some: string[]): PathTest =>
    // A pattern that names a folder covers all that is in it.
    picomatch(
      some.flatMap(readingsOf).flatMap((glob) => [glob || "/", `${glob}/**`]),
      { dot: true, nocase: anywhere, nonegate: true },
    );
  const whole = compile(globs.filter((glob) => /^(?:\/|$)/.test(glob)));
  const relative = globs.filter((glob) => /^[^/]/.test(glob)).map((glob) => (glob === "." ? "**" : glob));
  const within = compile(relative.map((glob) => (anywhere ? `**/${glob}` : glob)));
  return (path) => {
    const absolute = posix.resolve(normal(root), normal(path));
    const fromRoot = posix.relative(normal(root), absolute);
    const outside = leavesRoot.test(fromRoot);
    return whole(absolute) || (outside ? anywhere && within(absolute.slice(1)) : within(fromRoot));
  };
}

/** It errs towards refusing: at any depth, since the agent's checkout may be anywhere, and in any case. */
export function isForbidden(patterns: string[], root: string): PathTest {
  return matcher(patterns, root, true);
}

export function isOutside(patterns: string[], root: string): PathTest {
  const allowed = matcher(patterns, root, false);
  return (path) => !allowed(path);
}
