/** Calls that ran unchecked in an outage. Each waits in a file of its own, masked, until the server has recorded it. */
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import {
  asObject,
  isKind,
  limits,
  messageOf,
  minuteMs,
  parseJson,
  stringifyJson,
  truncate,
} from "@trajectory/core";
import {
  isFromProxy,
  isTransient,
  type NamedCall,
  postProposal,
  type Requester,
} from "@trajectory/sdk/internal";
import { logHookProblem } from "../capture/hook-log.ts";
import { stateFolder } from "../state-folder.ts";
import { reportingMsMax } from "./timing.ts";

interface Unguarded {
  sessionId: string;
  project?: string | undefined;
  call: NamedCall;
}

/** A call that one key may not report is left alone for this long. The guard of another project may have the right key. */
const refusedPauseMs = 10 * minuteMs;

/** Ends the name of a call's file once the service has refused it for good. */
export const refusedEnding = ".refused";

export const unguardedFolder = (baseUrl: string): string =>
  join(stateFolder(), "unguarded", encodeURIComponent(baseUrl));

export async function keepUnguarded(
  baseUrl: string,
  { call, ...where }: Unguarded,
  reason: string,
): Promise<void> {
  // Both are slow to load, and most checks need neither.
  const { createRedactor } = await import("@trajectory/core/redaction");
  const { writeFileAtomically } = await import("../atomic-file.ts");
  const outage = { at: Date.now(), reason: truncate(reason, limits.reasonCharsMax / 2) };
  const params = parseJson(createRedactor()(stringifyJson({ params: call.params })).json);
  const kept = { ...where, call: { ...call, ...asObject(params), outage } };
  const path = join(unguardedFolder(baseUrl), `${outage.at}-${crypto.randomUUID()}.json`);
  await writeFileAtomically(path, stringifyJson(kept), 0o600);
}

/** Reports as many as a moment allows, oldest first. It never throws, because it must not change a verdict. */
export async function reportUnguarded(client: Requester): Promise<void> {
  const folder = unguardedFolder(client.baseUrl);
  if (!existsSync(folder)) return;
  const signal = AbortSignal.timeout(reportingMsMax);
  try {
    for (const name of readdirSync(folder).sort()) {
      if (name.endsWith(".json")) await report(client, join(folder, name), signal);
    }
  } catch (error) {
    if (!signal.aborted) logHookProblem(`Unguarded calls wait in ${folder}: ${messageOf(error)}`);
  }
}

async function report(client: Requester, path: string, signal: AbortSignal): Promise<void> {
  try {
    // A modification time in the future marks a call that was refused.
    if (statSync(path).mtimeMs > Date.now() + 1) return;
    const { sessionId, project, call } = parseJson(readFileSync(path, "utf8")) as unknown as Unguarded;
    await postProposal(client, sessionId, call, { project, retries: 0, signal });
    rmSync(path, { force: true });
  } catch (error) {
    // Another guard has reported it meanwhile.
    if (asObject(error).code === "ENOENT") return;
    if (signal.aborted || isTransient(error) || isKind(error, "unauthenticated")) throw error;
    logHookProblem(`The unguarded call in ${path} was not recorded: ${messageOf(error)}`);
    const dueAt = new Date(Date.now() + refusedPauseMs);
    if (isKind(error, "forbidden", "conflict", "not_found") || isFromProxy(error))
      utimesSync(path, dueAt, dueAt);
    else renameSync(path, path + refusedEnding);
  }
}
