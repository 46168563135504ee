import { createReadStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isKind, padded, stringifyJson, TrajectoryError } from "@trajectory/core";
import type { Head } from "@trajectory/core/events";
import {
  linesOf,
  parseLeaf,
  pulledFiles,
  pulledVersion,
  type SessionProof,
  StubCheck,
} from "@trajectory/core/proof";
import type { DSHClient } from "@trajectory/sdk";
import { sessionPath } from "@trajectory/sdk/internal";
import type { Progress } from "../terminal/progress.ts";
import { fetchProof, fetchSession } from "./remote.ts";

export interface Pulled {
  sessionId: string;
  folder: string;
  head: Head;
  sealedSeq: number;
  snapshots: number;
  /** Stubs whose erasure is not sealed yet. A copy with any does not verify on its own. */
  pendingErasures: number;
}

const attemptsMax = 3;

/** Writes `output/ID`. A pull that fails leaves an earlier one as it was. */
export async function pullSession(
  client: DSHClient,
  sessionId: string,
  output: string,
  progress: Progress,
  attempt = 1,
): Promise<Pulled> {
  // Fetch the proof, then the head, then the records, so that each reaches at least as far as the one before.
  const proof = await fetchProof(client, sessionId);
  const session = await fetchSession(client, sessionId);
  const { head } = session;
  const folder = join(output, sessionId);
  await refuseOtherFiles(folder);
  await mkdir(output, { recursive: true });
  const draft = await mkdtemp(join(output, ".trajectory-"));
  try {
    progress.update(0, head.seq);
    const records = firstLines(
      client.download(sessionPath(sessionId, "/export"), { query: { format: "jsonl", pull: true } }),
      head.seq,
      progress,
    );
    await writeFile(join(draft, pulledFiles.events), records, { flush: true });
    const stubs = await checkStubs(sessionId, proof, join(draft, pulledFiles.events));
    // An erasure during the download leaves stubs whose order is past the head that was read, and they would look forged.
    if (stubs.unorderedCount > 0 && attempt < attemptsMax)
      return await pullSession(client, sessionId, output, progress, attempt + 1);
    const snapshotSeqs = await pullSnapshots(client, sessionId, head, join(draft, pulledFiles.snapshots));
    const last = parseLeaf(proof.leaves.at(-1) ?? "");
    const sealedSeq = last?.type === "seal" ? last.to.seq : 0;
    const metadata = stringifyJson({ version: pulledVersion, ...session, sealedSeq, snapshotSeqs, proof }, 2);
    await writeFile(join(draft, pulledFiles.metadata), `${metadata}\n`, { flush: true });

    await mkdir(folder, { recursive: true });
    await rm(join(folder, pulledFiles.snapshots), { recursive: true, force: true });
    for (const name of Object.values(pulledFiles)) await rename(join(draft, name), join(folder, name));
    return {
      sessionId,
      folder,
      head,
      sealedSeq,
      snapshots: snapshotSeqs.length,
      pendingErasures: stubs.pendingCount,
    };
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function checkStubs(sessionId: string, { leaves }: SessionProof, file: string): Promise<StubCheck> {
  const stubs = new StubCheck(
    sessionId,
    leaves.map(parseLeaf).filter((leaf) => leaf?.type === "erase"),
  );
  let seq = 0;
  for await (const lines of linesOf(createReadStream(file))) for (const line of lines) stubs.add(line, ++seq);
  return stubs;
}

/**
 * Refuses to pull into a folder that holds something else, since a session's id may be any folder's name, such as
 * `docs`.
 */
async function refuseOtherFiles(folder: string): Promise<void> {
  const names = existsSync(folder) ? await readdir(folder) : [];
  if (names.length === 0 || (names.includes(pulledFiles.events) && names.includes(pulledFiles.metadata)))
    return;
  const message = `${folder} holds other files than an earlier pull. Choose another place with --output.`;
  throw new TrajectoryError("conflict", "folder_in_use", message);
}

async function* firstLines(
  chunks: AsyncIterable<Uint8Array>,
  count: number,
  progress: Progress,
): AsyncGenerator<Uint8Array> {
  let lines = 0;
  for await (const chunk of chunks) {
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, end + 1)) {
      if (++lines < count) continue;
      yield chunk.subarray(0, end + 1);
      return;
    }
    progress.update(lines);
    yield chunk;
  }
  const message = `The service sent ${lines} of the session's ${count} events. Pull it again.`;
  throw new TrajectoryError("unavailable", "download_cut_short", message);
}

async function pullSnapshots(
  client: DSHClient,
  sessionId: string,
  head: Head,
  folder: string,
): Promise<number[]> {
  await mkdir(folder);
  const pulled: number[] = [];
  for (const { seq } of await client.session(sessionId).getSnapshots()) {
    if (!Number.isSafeInteger(seq) || seq > head.seq) continue;
    const file = join(folder, `${padded(seq)}.json`);
    try {
      await writeFile(file, client.download(sessionPath(sessionId, `/snapshots/${seq}`)));
      pulled.push(seq);
    } catch (error) {
      // A newer snapshot has taken its place since the listing.
      if (!isKind(error, "not_found")) throw error;
      await rm(file, { force: true });
    }
  }
  return pulled;
}
