import * as z from "zod";
import { checkNothingAdded, type Folder, hasFile, parseDocument, readWhole } from "./folder.ts";
import { headSchema } from "./leaf.ts";
import type { VerifierKey } from "./note.ts";
import { leavesCoveringCopy, type Service } from "./outdated-copy.ts";
import { checkRecords, concludeSession, provenLeaves, sessionProofSchema } from "./session.ts";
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
  proof: sessionProofSchema,
});

export interface PulledOptions {
  /** The session that the folder must hold. */
  sessionId?: string;
  /** The running service, whose proof is then used in place of the folder's. */
  service?: Service;
}

function isPulledFile(path: string, headSeq: number): boolean {
  const snapshotSeq = Number(/^snapshots\/(\d{12})\.json$/.exec(path)?.[1]);
  return path === pulledFiles.events || path === pulledFiles.metadata || snapshotSeq <= headSeq;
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
  await checkRecords(verdict, { sessionId, sealed, head, content });
  checkNothingAdded(verdict, folder, (path) => isPulledFile(path, head.seq));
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
