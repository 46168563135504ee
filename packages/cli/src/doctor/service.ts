/** Whether this machine can reach the service, is known to it, and agrees with it on the time. */
import { asObject, formatDuration, isKind, messageOf, minuteMs, secondMs } from "@trajectory/core";
import { writingRoles } from "@trajectory/core/auth";
import type { DSHClient } from "@trajectory/sdk";
import { ownCommandLine } from "../own-command.ts";
import type { Finding } from "./finding.ts";

export const answerMsMax = 10 * secondMs;
/** The `Date` header has whole seconds, and a smaller difference does no harm. */
const skewMsMax = minuteMs;
export const askAgain = "Try again, and then read the service's log.";

/** `usable` says whether sessions can be looked up. */
export async function checkService(client: DSHClient): Promise<{ findings: Finding[]; usable: boolean }> {
  const check = "Connection";
  let serverTime: number;
  try {
    const response = await fetch(`${client.baseUrl}/health`, { signal: AbortSignal.timeout(answerMsMax) });
    const { status } = asObject(await response.json().catch(() => undefined));
    if (status !== "ok") throw new Error(`it answered ${response.status}, and not as Trajectory does`);
    serverTime = Date.parse(response.headers.get("date") ?? "");
  } catch (error) {
    const detail = `${client.baseUrl} cannot be used: ${messageOf((error as Error).cause ?? error)}.`;
    const fix = `Set TRAJECTORY_URL to your team's address, or start a local server: ${ownCommandLine("serve")}`;
    const unchecked = ["Key", "Clock"].map(
      (name): Finding => ({ check: name, status: "note", detail: "Not checked, for lack of a connection." }),
    );
    return { findings: [{ check, status: "problem", detail, fix }, ...unchecked], usable: false };
  }
  const clock = checkClock(Date.now() - serverTime);
  const { finding: key, usable } = await checkKey(client);
  return { findings: [{ check, status: "ok", detail: client.baseUrl }, key, clock], usable };
}

function checkClock(aheadMs: number): Finding {
  const check = "Clock";
  if (Number.isNaN(aheadMs))
    return { check, status: "note", detail: "Unknown: the answer had no Date header." };
  if (Math.abs(aheadMs) < skewMsMax)
    return { check, status: "ok", detail: "Within a minute of the server's." };
  return {
    check,
    status: "problem",
    detail: `${formatDuration(Math.abs(aheadMs))} ${aheadMs > 0 ? "ahead of" : "behind"} the server's, so events from here carry wrong times.`,
    fix: "Turn on this machine's automatic time. On Linux: timedatectl set-ntp true",
  };
}

async function checkKey(client: DSHClient): Promise<{ finding: Finding; usable: boolean }> {
  const check = "Key";
  const getKey = `Set TRAJECTORY_KEY to a key that an admin makes with: ${ownCommandLine("key", "create", "--name", "NAME", "--role", "agent")}`;
  try {
    const { actor, role, projects } = await client.me();
    const detail = `${actor} has the role ${role}${projects.length > 0 ? ` in ${projects.join(", ")}` : ""}`;
    const finding: Finding = writingRoles.includes(role)
      ? { check, status: "ok", detail: `${detail}.` }
      : { check, status: "problem", detail: `${detail}, which cannot record.`, fix: getKey };
    return { finding, usable: true };
  } catch (error) {
    const fix = isKind(error, "unauthenticated", "forbidden") ? getKey : askAgain;
    return { finding: { check, status: "problem", detail: messageOf(error), fix }, usable: false };
  }
}
