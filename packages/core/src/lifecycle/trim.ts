import pMap from "p-map";
import { limits } from "../base/limits.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Segment } from "../log/segments.ts";
import { headOf } from "../log/writer.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { commitPages, deletableAt, deletesAtOnce } from "./commits.ts";
import { coveredThrough, inArchive, ReadBack } from "./read-back.ts";
import { headAt } from "./write-segments.ts";

/**
 * Deletes what segments have made redundant: commits, and rotated segments that the archive covers. Nothing
 * goes before its copy has been read back. Returns when to come again, if something has to wait.
 */
export async function trim(
  runtime: Pick<Runtime, "backends" | "log" | "packs">,
  head: Commit,
  segments: Segment[],
  budget: Budget,
): Promise<number | undefined> {
  const againAt = await trimCommits(runtime, head, segments, budget);
  return (await dropRotated(runtime, head, segments, budget)) ? againAt : runtime.backends.clock.now();
}

async function trimCommits(
  runtime: Pick<Runtime, "backends" | "log" | "packs">,
  head: Commit,
  segments: Segment[],
  budget: Budget,
): Promise<number | undefined> {
  const { backends, packs } = runtime;
  const { clock } = backends;
  const reach = coveredThrough(segments);
  let readBack: ReadBack | undefined;
  for await (const page of commitPages(backends, head.sessionId, Math.min(reach, head.first))) {
    // The newest commit stays, since it is the head. Only its object, if it has one, can go.
    const covered = page.filter(
      ({ first, last, body }) => last <= reach && (first < head.first || body.kind === "object"),
    );
    const young = covered.find((commit) => deletableAt(commit) > clock.now());
    const ready = young ? covered.slice(0, covered.indexOf(young)) : covered;
    for (const commit of ready) {
      readBack ??= new ReadBack(
        packs,
        head.sessionId,
        segments,
        await headAt(runtime, head, commit.first - 1),
      );
      await readBack.expect(headOf(commit));
    }
    const deleted = await pMap(ready, (commit) => deleteCommit(runtime, head, commit), {
      concurrency: deletesAtOnce,
    });
    if (deleted.includes(false)) return clock.now() + limits.lifecycleEveryMs;
    if (young) return deletableAt(young);
    if (budget.spent) return clock.now();
  }
  return undefined;
}

/** False if deleting is unsafe for now. */
async function deleteCommit(
  { backends }: Pick<Runtime, "backends">,
  head: Commit,
  { sessionId, first, body }: Commit,
): Promise<boolean> {
  if (first < head.first && (await backends.commitEraser.delete(sessionId, first)) === "withheld")
    return false;
  if (body.kind === "object") await backends.data.delete(body.key);
  return true;
}

/** Returns false if its time ran out first. */
async function dropRotated(
  runtime: Pick<Runtime, "backends" | "log" | "packs">,
  head: Commit,
  segments: Segment[],
  budget: Budget,
): Promise<boolean> {
  const archived = inArchive(segments);
  const reach = Math.min(coveredThrough(archived), head.last);
  for (const { first, last, key } of segments.filter(
    (segment) => !segment.archived && segment.last <= reach,
  )) {
    if (budget.spent) return false;
    const rotated = segments.filter((segment) => segment.key === key);
    const from = await headAt(runtime, head, first - 1);
    const hash = await new ReadBack(runtime.packs, head.sessionId, rotated, from).hashAt(last);
    await new ReadBack(runtime.packs, head.sessionId, archived, from).expect({ seq: last, hash });
    await runtime.backends.data.delete(key);
  }
  return true;
}
