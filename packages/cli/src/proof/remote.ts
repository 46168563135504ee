import type { SessionProof } from "@trajectory/core/proof";
import type { DSHClient } from "@trajectory/sdk";
import type { SessionInfo } from "@trajectory/sdk/internal";
import { sessionPath } from "@trajectory/sdk/internal";

// What the service says of its ledger and sessions. None of it is trusted until it is checked.

export interface LedgerInfo {
  origin: string;
  size: number;
  checkpoint: string;
  verifierKey: string;
}

export const fetchLedger = (client: DSHClient): Promise<LedgerInfo> => client.request("GET", "/v1/ledger");

export const fetchSession = (client: DSHClient, sessionId: string): Promise<SessionInfo> =>
  client.request("GET", sessionPath(sessionId));

/** The text of each leaf that `path` lists among the ledger's first `size`. */
export async function* fetchLeaves(client: DSHClient, path: string, size: number): AsyncGenerator<string> {
  for await (const { leaf } of client.list<{ leaf: string }>(path, "leaves", { query: { size } })) yield leaf;
}

export async function fetchSessionLeaves(
  client: DSHClient,
  sessionId: string,
  size: number,
): Promise<string[]> {
  const leaves: string[] = [];
  for await (const leaf of fetchLeaves(client, sessionPath(sessionId, "/leaves"), size)) leaves.push(leaf);
  return leaves;
}

/** Leaves are asked for at the checkpoint's size, so a seal in between changes nothing. */
export async function fetchProof(client: DSHClient, sessionId: string): Promise<SessionProof> {
  type Answer = Omit<SessionProof, "leaves"> & { size: number };
  const { checkpoint, size, index, inclusion } = await client.request<Answer>(
    "GET",
    sessionPath(sessionId, "/proof"),
  );
  const leaves = index === null ? [] : await fetchSessionLeaves(client, sessionId, size);
  return { checkpoint, index, inclusion, leaves };
}
