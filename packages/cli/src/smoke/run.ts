import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { hourMs, secondMs } from "@trajectory/core";
import { DSHClient } from "@trajectory/sdk";

export const project = "smoke";
/** Lists can be behind by `aws.catalog_delay_seconds`, which is at most 300. */
export const waitSeconds = 330;

export interface Run {
  admin: DSHClient;
  /** A key made for this run, or the same client where the server has no auth. */
  agent: DSHClient;
  agentKeyId?: string;
  sessionId: string;
  startedAt: number;
}

export interface Check {
  name: string;
  run(run: Run): Promise<void>;
}

export async function openRun(admin: DSHClient): Promise<Run> {
  const { actor, role } = await admin.me();
  if (role !== "admin")
    throw new Error(`TRAJECTORY_KEY must be an admin's key, and ${actor} has the role ${role}.`);
  const run = { admin, sessionId: `smoke-${randomBytes(6).toString("hex")}`, startedAt: Date.now() };
  if (actor === "local") return { ...run, agent: admin };
  // It expires by itself if this run is killed.
  const expiresAt = Date.now() + hourMs;
  const { id, key } = await admin.createKey({
    name: "smoke-agent",
    role: "agent",
    projects: [project],
    expiresAt,
  });
  return { ...run, agent: new DSHClient({ baseUrl: admin.baseUrl, apiKey: key }), agentKeyId: id };
}

export async function closeRun({ admin, agentKeyId }: Run): Promise<void> {
  if (agentKeyId) await admin.revokeKey(agentKeyId);
}

/** For what the server derives in the background. */
export async function eventually<T>(what: string, look: () => Promise<T | undefined>): Promise<T> {
  for (const endsAt = Date.now() + waitSeconds * secondMs; Date.now() < endsAt; await setTimeout(250)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`${what} within ${waitSeconds} s. Look at the logs of the function that reads the stream.`);
}
