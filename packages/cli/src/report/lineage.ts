import { asString, isKind } from "@trajectory/core";
import type { DSHClient } from "@trajectory/sdk";
import { hashAt } from "../records.ts";

export interface Lineage {
  sessionId: string;
  parentSessionId: string;
  afterEvent: string;
  parentHash: string | null;
  /**
   * `proven`: the fork's copied records and the parent's own both hash to `parentHash`.
   * `parent_unreadable`: the fork's do, and the parent is purged or not the caller's to read.
   * `claimed`: a client posted the `session.forked`, so there is nothing to check.
   */
  status: "proven" | "mismatch" | "parent_unreadable" | "claimed";
}

/** Nothing for a session that is no fork. The hashes are worked out here, not taken from the server. */
export async function lineageOf(client: DSHClient, sessionId: string): Promise<Lineage | undefined> {
  const own = (await client.session(sessionId).getTrajectory({ eventType: "session.forked" })).filter(
    ({ inherited }) => !inherited,
  );
  const [fork] = own;
  if (!fork) return undefined;
  const stated = {
    sessionId,
    parentSessionId: asString(fork.data.parentSessionId) ?? "",
    afterEvent: asString(fork.data.afterEvent) ?? "",
    parentHash: asString(fork.data.parentHash) ?? null,
  };
  if (!fork.verified) return { ...stated, status: "claimed" };
  const holds = async (id: string): Promise<boolean> =>
    (await hashAt(client, id, fork.seq - 1)) === stated.parentHash;
  if (!(await holds(sessionId))) return { ...stated, status: "mismatch" };
  try {
    return { ...stated, status: (await holds(stated.parentSessionId)) ? "proven" : "mismatch" };
  } catch (error) {
    if (!isKind(error, "not_found", "gone")) throw error;
    return { ...stated, status: "parent_unreadable" };
  }
}
