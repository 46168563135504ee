/** Loaded into the server's process, where it answers each message from the soak with a reading of its memory. */
import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import type { LRUCache } from "lru-cache";
import type { Reading } from "./memory.ts";

/** The caches that are bounded in bytes. They live as long as the process, so holding them here keeps nothing alive. */
const caches = new Set<{ calculatedSize: number }>();
subscribe("lru-cache:metrics", (status) => {
  const { cache } = status as LRUCache.Status<string, object>;
  if (cache?.maxSize) caches.add(cache);
});

/** Resident pages of mapped files. Only Linux reports them apart from other memory. */
function filePageBytes(): number {
  if (process.platform !== "linux") return 0;
  return Number(/RssFile:\s+(\d+) kB/.exec(readFileSync("/proc/self/status", "utf8"))?.[1]) * 1024;
}

function read(): Reading {
  // The second collection finishes freeing the buffers that the first found dead.
  gc?.();
  gc?.();
  const { rss, heapUsed, external } = process.memoryUsage();
  const cached = [...caches].reduce((sum, cache) => sum + cache.calculatedSize, 0);
  const files = filePageBytes();
  return { objects: heapUsed + external - cached, cached, native: rss - files - heapUsed - external, files };
}

process.on("message", () => process.send?.(read()));
// No server outlives a soak that failed.
process.on("disconnect", () => process.exit(1));
