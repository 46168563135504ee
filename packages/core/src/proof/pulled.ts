import { json } from "node:stream/consumers";
import * as z from "zod";
import { asObject } from "../base/json/value.ts";
import { checkNothingAdded, type Folder, hasFile, parseDocument, readWhole } from "./folder.ts";
import { countSchema, headSchema } from "./leaf.ts";
import type { VerifierKey } from "./note.ts";
import { leavesCoveringCopy, type Service } from "./outdated-copy.ts";
import { checkRecords, concludeSession, erasuresIn, provenLeaves, sessionProofSchema } from "./session.ts";
import { isoTime, type Verdict } from "./verdict.ts";

export const pulledFiles = {
  events: "events.log",
  metadata: "metadata.json",
  snapshots: "snapshots",
} as const;
export const pulledVersion = 1;

/** The session as the API describes it, and its proof. */
const metadataSchema = z.object({
  version: z.literal(pulledVersion),
  id: z.string(),
  project: z.string(),
  owner: z.string(),
  head: headSchema,
  /** The snapshots that were pulled. Release 0.1.0 did not list them. */
  snapshotSeqs: z.array(countSchema).optional(),
  proof: sessionProofSchema,
});

export interface PulledOptions {
  /** The session that the folder must hold. */
  sessionId?: string;
  /** The running service, whose proof is then used in place of the folder's. */
  service?: Service;
}

/** The files that are snapshots of this session, at the seq that their name gives, and that the pull lists. */
async function pulledSnapshots(
  folder: Folder,
  { id, snapshotSeqs }: z.output<typeof metadataSchema>,
): Promise<string[]> {
  const paths: string[] = [];
  for (const path of folder.paths) {
    const seq = Number(/^snapshots\/(\d{12})\.json$/.exec(path)?.[1]);
    if (Number.isNaN(seq) || snapshotSeqs?.includes(seq) === false) continue;
    const snapshot = asObject(await json(folder.read(path)).catch(() => undefined));
    if (snapshot.sessionId === id && snapshot.seq === seq) paths.push(path);
  }
  return paths;
}

/** Checks a folder that `session pull` wrote. */
export async function verifyPulled(
  verdict: Verdict,
  folder: Folder,
  key: VerifierKey,
  { sessionId: expectedId, service }: PulledOptions = {},
): Promise<void> {
  const bytes = await readWhole(verdict, folder, pulledFiles.metadata);
  const metadata =
    bytes && parseDocument(verdict, pulledFiles.metadata, bytes, metadataSchema, pulledVersion);
  if (!metadata) return;
  const { id: sessionId, head } = metadata;
  verdict.sessions = 1;
  if (expectedId !== undefined && expectedId !== sessionId) {
    const message = `This folder holds session ${sessionId}, not ${expectedId}.`;
    return verdict.fail("wrong_session", message, { sessionId: expectedId });
  }

  const proof = service ? await service.proof(sessionId) : metadata.proof;
  const tree = proof.checkpoint === null ? undefined : verdict.trust(proof.checkpoint, key);
  const leaves = tree ? provenLeaves(verdict, sessionId, proof, tree) : [];
  if (!leaves || !verdict.ok) return;
  const last = leaves.at(-1);
  if (last && (last.project !== metadata.project || last.owner !== metadata.owner)) {
    const message = `Session ${sessionId}: ${pulledFiles.metadata} was changed. It was sealed with project ${last.project} and owner ${last.owner}.`;
    verdict.fail("metadata_changed", message, { sessionId });
  }

  const content = hasFile(verdict, folder, pulledFiles.events) ? folder.read(pulledFiles.events) : [];
  const reached = service ? await leavesCoveringCopy(verdict, service, metadata, leaves) : leaves;
  if (!reached) return;
  const sealed = reached.filter(({ type }) => type === "seal");
  await checkRecords(verdict, { sessionId, sealed, erasures: erasuresIn(leaves), head, content });
  const own = new Set([
    pulledFiles.events,
    pulledFiles.metadata,
    ...(await pulledSnapshots(folder, metadata)),
  ]);
  checkNothingAdded(verdict, folder, (path) => own.has(path));
  concludeSession(verdict, sessionId, reached, head);
  verdict.notProven.push(
    `${pulledFiles.snapshots}/ and the rest of ${pulledFiles.metadata}, such as the title, derive from the events and were not checked.`,
  );
  // A copy cut back to an earlier seal is the same as an honest earlier copy.
  if (last && !service) {
    verdict.notProven.push(
      `That the session had no more events after its seal of ${isoTime(last.time)}. No copy can show that; --online asks the service.`,
    );
  }
}
