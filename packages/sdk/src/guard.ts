/** Holds a call against the team's rules before it runs, and waits for a person if a rule says to ask one. */
import { type JsonObject, messageOf, pollDelayMs, secondMs, TrajectoryError } from "@trajectory/core";
import { denialText } from "@trajectory/core/events";
import { backoffMs, pause } from "./backoff.ts";
import { isTransient } from "./errors.ts";
import { sessionPath } from "./paths.ts";
import type { Method, RequestOptions, Transport } from "./transport.ts";

/** A client, or a bare transport made to look like one for a program that must start quickly. */
export interface Requester {
  baseUrl: string;
  request<T>(method: Method, path: string, options?: RequestOptions): Promise<T>;
}

export const requesterOf = (transport: Transport): Requester => ({
  baseUrl: transport.baseUrl,
  request: (method, path, options) => transport.json(method, path, options),
});

export interface ProposedCall {
  tool: string;
  params?: unknown;
  /** The agent's own id for the call, or the id of its `tool.call` event. It joins the verdict to that call. */
  callId?: string;
  /** The absolute path that the call's relative paths start from. */
  cwd?: string;
  /** Which agent asks. */
  agent?: string;
}

export type NamedCall = ProposedCall & { callId: string };

export interface GuardOptions {
  /** Seconds that a person has to answer, if fewer than the rule gives. */
  wait?: number;
  /** For a session that this call creates. */
  project?: string;
  signal?: AbortSignal;
}

export interface GuardVerdict {
  allowed: boolean;
  /** Why the call was denied, in words for the model. Empty if it was allowed. */
  message: string;
  /** The rule that matched. It is null if none did, or if the service never said. */
  rule: string | null;
  /** Who answered an ask: an actor, or `rule:NAME` when the time ran out. */
  decidedBy: string | null;
  timedOut: boolean;
  /** Set when the call was denied because no verdict could be had. */
  error?: Error;
}

interface Answer extends Pick<GuardVerdict, "rule" | "decidedBy" | "timedOut"> {
  verdict: string;
  reason: string | null;
  remainingMs: number | null;
}

/** The service counts as down when it has not answered a proposal for this long, retries included. */
const firstAnswerMs = 10 * secondMs;
/** How long past an ask's deadline the client still tries to learn its outcome. */
const graceMs = 5 * secondMs;
/** The most that a check takes, beyond its wait for a person. */
export const guardOverheadMs = firstAnswerMs + graceMs;

/** Sends a proposal once. The server records it once however often it comes, so this is also the poll. */
export function postProposal(
  client: Requester,
  sessionId: string,
  body: { callId: string },
  { project, ...options }: { project?: string; retries?: number; signal?: AbortSignal },
): Promise<Answer> {
  return client.request("POST", sessionPath(sessionId, "/guard"), {
    ...options,
    query: { project },
    body,
    idempotent: true,
    accepts: (answer: JsonObject) => answer.callId === body.callId && typeof answer.verdict === "string",
  });
}

/** Every failure is a denial. It rejects only when the caller's signal aborts. */
export async function guardCall(
  client: Requester,
  sessionId: string,
  call: NamedCall,
  { wait = Number.POSITIVE_INFINITY, project, signal }: GuardOptions,
): Promise<GuardVerdict> {
  const body = { ...call, waitSeconds: wait === Number.POSITIVE_INFINITY ? undefined : wait };
  const post = (options: { signal: AbortSignal; retries?: number }): Promise<Answer> =>
    postProposal(client, sessionId, body, { project, ...options });
  let rule: string | null = null;
  try {
    const silence = `${client.baseUrl} did not answer within ${firstAnswerMs / secondMs} s.`;
    const first = await within(firstAnswerMs, silence, signal, (limit) => post({ signal: limit }));
    rule = first.rule;
    if (first.verdict !== "pending") return verdictOf(first);
    const leftMs = Math.min(first.remainingMs ?? 0, wait * secondMs);
    const lost = `Rule "${rule}" asks a person, and ${client.baseUrl} did not say in time what they decided.`;
    return verdictOf(
      await within(leftMs + graceMs, lost, signal, (limit) =>
        poll(() => post({ signal: limit, retries: 0 }), leftMs, limit),
      ),
    );
  } catch (cause) {
    signal?.throwIfAborted();
    const error = cause instanceof Error ? cause : new Error(String(cause));
    return { allowed: false, message: uncheckedText(error), rule, decidedBy: null, timedOut: false, error };
  }
}

/** The denial of a call that could not be held against the rules. */
export const uncheckedText = (error: unknown): string =>
  `${denialText}, because it could not be checked: ${messageOf(error)}`;

/** Asks again until there is a verdict, through outages, and once just as the deadline comes. */
async function poll(ask: () => Promise<Answer>, leftMs: number, signal: AbortSignal): Promise<Answer> {
  const startedAt = performance.now();
  for (let failures = 0, delayMs = pollDelayMs(0); ; ) {
    const untilDeadlineMs = Math.ceil(startedAt + leftMs - performance.now());
    await pause(Math.min(delayMs, Math.max(untilDeadlineMs, pollDelayMs(0))), signal);
    try {
      const answer = await ask();
      if (answer.verdict !== "pending") return answer;
      failures = 0;
      delayMs = pollDelayMs(performance.now() - startedAt);
    } catch (error) {
      if (!isTransient(error)) throw error;
      delayMs = backoffMs(++failures, error);
    }
  }
}

/** Runs `work` with a signal that aborts with the caller's, or after `ms` with an error that says `message`. */
async function within<T>(
  ms: number,
  message: string,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const stop = (): void => controller.abort(new TrajectoryError("unavailable", "timeout", message));
  const timer = setTimeout(stop, ms);
  signal?.addEventListener("abort", stop);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  }
}

function verdictOf({ verdict, rule, reason, decidedBy, timedOut }: Answer): GuardVerdict {
  if (verdict === "allow") return { allowed: true, message: "", rule, decidedBy, timedOut };
  if (verdict !== "deny") {
    const message = `The verdict ${JSON.stringify(verdict)} is not known to this release. Upgrade Trajectory.`;
    throw new TrajectoryError("failed", "unknown_verdict", message);
  }
  const how = timedOut
    ? `rule "${rule}" asks a person, and nobody answered in time`
    : decidedBy
      ? `rule "${rule}" asks a person, and ${decidedBy} said no`
      : `rule "${rule}" forbids it`;
  const why = reason && !timedOut ? ` Reason: ${reason}` : "";
  return { allowed: false, message: `${denialText}: ${how}.${why}`, rule, decidedBy, timedOut };
}
