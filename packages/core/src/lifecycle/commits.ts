import { limits } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import type { Commit } from "../ports/commits.ts";

/** Deletes share a partition's 1,000 write units a second with the session's appends. */
export const deletesAtOnce = 4;

/** The commits that start at or before `to`, the oldest first, a page at a time. */
export async function* commitPages(
  { commits }: Backends,
  sessionId: string,
  to: number,
): AsyncGenerator<Commit[]> {
  for (let from = 1; from <= to; ) {
    const page = await commits.query({ sessionId, from, to });
    const last = page.commits.at(-1);
    if (!last) return;
    yield page.commits;
    if (!page.more) return;
    from = last.first + 1;
  }
}

/** When a commit may be deleted. Before then a writer may still remember the head before it, and would put into the gap. */
export const deletableAt = (commit: Commit): number => commit.writtenAt + limits.trimDelayMs;
