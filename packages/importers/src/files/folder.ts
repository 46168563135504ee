import { type Dirent, existsSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";

const logName = /(?:\.(?:jsonl|ndjson|json)(?:\.(?:zstd?|gz))?|\.zip|^events\.log)$/i;
const dshName = /^session(?:\.v(\d+))?\.jsonl(?:\.zstd)?$/;
/** Files and folders that are found beside logs and are not logs. macOS adds `._NAME` files to archives. */
const ignoredName = /^(?:node_modules|\.git|\._.*|.*\.meta\.json)$/;
/** What `session pull` derives from `events.log`. */
const derivedNames = new Set(["snapshots", "metadata.json"]);

/** Of the file names in one folder, those to read. */
export function logNames(names: string[]): string[] {
  const generationOf = (name: string): number => Number(dshName.exec(name)?.[1] ?? 0);
  // When DeepSeek Harness migrates a log, it leaves the older generations beside the new one.
  const newest = Math.max(...names.filter((name) => dshName.test(name)).map(generationOf));
  return names
    .filter((name) => logName.test(name) && !ignoredName.test(name))
    .filter((name) => !dshName.test(name) || generationOf(name) === newest)
    .sort();
}

export interface Found {
  path: string;
  /** Set when `path` is a folder that could not be listed. */
  error?: unknown;
}

/** The logs under a folder. Files come before folders, and so sessions before their subagents. */
export async function* findLogs(folder: string, visited = new Set<string>()): AsyncGenerator<Found> {
  let entries: Dirent[];
  try {
    const real = await realpath(folder);
    if (visited.has(real)) return;
    visited.add(real);
    entries = await readdir(folder, { withFileTypes: true });
  } catch (error) {
    yield { path: folder, error };
    return;
  }
  const pulled = entries.some(({ name }) => name === "events.log");
  const [files, folders]: [string[], string[]] = [[], []];
  for (const entry of entries) {
    // Claude Code saves long tool outputs here, and an output may be any JSON, even another agent's log.
    if (entry.name === "tool-results" && existsSync(`${folder}.jsonl`)) continue;
    if (ignoredName.test(entry.name) || (pulled && derivedNames.has(entry.name))) continue;
    const target = entry.isSymbolicLink()
      ? await stat(join(folder, entry.name)).catch(() => undefined)
      : entry;
    if (target?.isDirectory()) folders.push(entry.name);
    else if (target?.isFile()) files.push(entry.name);
  }
  for (const name of logNames(files)) yield { path: join(folder, name) };
  for (const name of folders.sort()) yield* findLogs(join(folder, name), visited);
}

/** Claude Code keeps the subagents of `ID.jsonl` in `ID/subagents/`. */
export async function subagentLogs(transcript: string): Promise<string[]> {
  const paths: string[] = [];
  if (!transcript.endsWith(".jsonl")) return paths;
  for await (const { path, error } of findLogs(join(transcript.slice(0, -".jsonl".length), "subagents"))) {
    if (!error && /agent-[^/\\]*\.jsonl$/.test(path)) paths.push(path);
  }
  return paths;
}
