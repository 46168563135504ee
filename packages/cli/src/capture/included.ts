import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** The path without links. A part of it that no longer exists, such as a removed worktree, stays as written. */
function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    const absolute = resolve(path);
    return dirname(absolute) === absolute ? absolute : join(realPath(dirname(absolute)), basename(absolute));
  }
}

/** Expands a leading `~`, which no shell has done if the path was quoted or came in JSON. */
export const expandHome = (path: string): string => path.replace(/^~(?=$|[/\\])/, () => homedir());

/** An `--include` as a real path. */
export const includedFolder = (path: string): string => realPath(expandHome(path));

/** Whether work done in `cwd` may be sent. `/work/app` holds neither `/work/app-private` nor a link's target. */
export function isIncluded(folders: readonly string[], cwd: string | undefined): boolean {
  if (cwd === undefined || !isAbsolute(cwd)) return false;
  const real = realPath(cwd);
  return folders.some((folder) => {
    const way = relative(folder, real);
    return way.split(sep)[0] !== ".." && !isAbsolute(way);
  });
}
