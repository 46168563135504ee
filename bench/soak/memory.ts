const MB = 1e6;

/** The server's resident memory after a forced collection, in bytes. The parts add up to the whole. */
export interface Reading {
  /** The heap and buffers that are still reachable, less what the caches count as theirs. */
  objects: number;
  /** What the bounded caches hold, by their own count. */
  cached: number;
  /** LevelDB's cache and write buffers, zlib, and what V8 and the allocator have freed but not given back. */
  native: number;
  /** Pages of mapped files: Node itself and LevelDB's tables. The kernel takes them back when it needs them. */
  files: number;
}

const labels: Record<keyof Reading, string> = {
  objects: "Reachable objects and buffers",
  cached: "Bounded caches",
  native: "Native memory, in use or spare",
  files: "Mapped files (reclaimable)",
};

/**
 * How far each part of memory may rise. Native memory gets more, since the allocator keeps what its busiest moment needed.
 * Caches stop at their bounds and the kernel reclaims files, so those are only shown.
 */
const riseBytesMax: Partial<Reading> = { objects: 2 * MB, native: 32 * MB };

export const windowCount = 5;
/** In the first windows code is being compiled, and LevelDB's cache and the allocator's arenas are filling. */
const warmUpWindows = 2;

/**
 * The rule: from the last window of the warm-up to the last of all, no part's lowest reading rises by more than
 * it may. The lowest is used because requests and compactions raise single readings, and only a leak raises them all.
 */
export function judgeMemory(windows: Reading[][]): { lines: string[]; flat: boolean } {
  const parts = (Object.keys(labels) as (keyof Reading)[]).map((part) => {
    const floors = windows.map((readings) => Math.min(...readings.map((reading) => reading[part])));
    const rise = (floors.at(-1) ?? Number.NaN) - (floors[warmUpWindows - 1] ?? Number.NaN);
    const allowed = riseBytesMax[part];
    const flat = allowed === undefined || rise <= allowed;
    const verdict =
      allowed === undefined
        ? ""
        : `  rose ${megabytes(rise)}, may rise ${allowed / MB}${flat ? "" : ": NOT FLAT"}`;
    const figures = floors.map((floor) => megabytes(floor).padStart(7)).join("");
    return { flat, line: `  ${labels[part].padEnd(31)}${figures}${verdict}` };
  });
  const peak = Math.max(...windows.flat().map((one) => one.objects + one.cached + one.native + one.files));
  return {
    lines: [
      `The last server's memory in MB: the lowest reading in each of ${windows.length} windows, and its rise since window ${warmUpWindows}.`,
      ...parts.map(({ line }) => line),
      `  The highest reading of all together was ${megabytes(peak)}.`,
    ],
    flat: parts.every(({ flat }) => flat),
  };
}

const megabytes = (bytes: number): string => (bytes / MB).toFixed(1);
