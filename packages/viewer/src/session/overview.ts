/** What only a read of the whole session can tell: its report, and the figures of its turns. */
import { minuteMs, secondMs } from "@trajectory/core";
import { createContext } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Query } from "../address.ts";
import { type Answer, useAnswer } from "../api/answer.ts";
import { ask, readLink, sessionPath } from "../api/http.ts";
import type { CostOfRuns, Report, RunCost, SessionInfo } from "../api/shapes.ts";

/** A larger session is read whole only when the reader asks for that. */
const unaskedEventsMax = 20_000;
const unaskedBytesMax = 50_000_000;
/** While a session grows, it is read again after at least this long, and this many times as long as a read took. */
const rereadMsMin = 4 * secondMs;
const rereadFactor = 10;
/** Storage bills for each byte read, so the wait also grows with the session, to this at the size limits above. */
const rereadMsAtLimit = 10 * minuteMs;
/** The reader is told of a longer wait than this. */
const unnoticedLagMs = 15 * secondMs;

function shareOfLimit({ eventCount, sizeBytes }: SessionInfo): number {
  return Math.max(eventCount / unaskedEventsMax, sizeBytes / unaskedBytesMax);
}

export const isQuickToRead = (session: SessionInfo): boolean => shareOfLimit(session) <= 1;

/** An answer that is too large for the page comes as a link. */
export interface Whole<T> extends Answer<T | { location: string } | undefined> {
  /** The session had at least this many events when the value was read. */
  readTo: number;
  /** The session has grown since, and is too large to be read again within seconds. */
  lagging: boolean;
}

export function inlineValue<T extends object>({ value }: Whole<T>): T | undefined {
  return value && !("location" in value) ? value : undefined;
}

export async function readWhole<T extends object>(
  sessionId: string,
  path: string,
  query: Query,
  signal: AbortSignal,
): Promise<T | { location: string }> {
  const answer = await ask<T | { location: string }>(sessionPath(sessionId, path), { query, signal });
  return ("location" in answer && (await readLink<T>(answer.location, signal))) || answer;
}

/** Reads an answer about the whole session while it is `wanted`, and again as the session grows. When
 * `rewrites` changes, the old answer is dropped at once, because it may hold what was erased. */
export function useWhole<T extends object>(
  session: SessionInfo,
  path: string,
  query: Query,
  wanted: boolean,
  rewrites: number,
): Whole<T> {
  const { id, eventCount } = session;
  const last = useRef({ eventCount, readTo: 0, tookMs: 0 });
  const load = async (signal: AbortSignal): Promise<Whole<T>["value"]> => {
    if (!wanted) return undefined;
    const startedAt = performance.now();
    last.current.eventCount = eventCount;
    const answer = await readWhole<T>(id, path, query, signal);
    last.current.tookMs = performance.now() - startedAt;
    last.current.readTo = eventCount;
    return answer;
  };
  const answer = useAnswer(load, [id, wanted, rewrites]);
  const due =
    wanted && !answer.busy && (last.current.eventCount !== eventCount || answer.problem?.status === 0);
  const waitForSizeMs = shareOfLimit(session) * rereadMsAtLimit;
  useEffect(() => {
    if (!due) return;
    const waitMs = Math.max(rereadMsMin, rereadFactor * last.current.tookMs, waitForSizeMs);
    const timer = setTimeout(answer.reload, waitMs);
    return () => clearTimeout(timer);
  }, [due]);
  return { ...answer, readTo: last.current.readTo, lagging: due && waitForSizeMs > unnoticedLagMs };
}

/** The position of the turn that holds a seq. */
export function turnAt(turns: readonly RunCost[], seq: number): number {
  return turns.findLastIndex(({ first_seq }) => first_seq <= seq);
}

export type GuardedCall = Report["unguarded_calls"][number];

/**
 * What the report says of the rules and each call, by the call's event id. Only the server knows the rules. Where no
 * call was guarded, saying so on every row would tell nothing, so only those that a rule matches are listed.
 */
export function useGuardedCalls(report: Report | undefined): ReadonlyMap<string, GuardedCall> {
  return useMemo(() => {
    const { guard, rule_matches = [], not_enforced = [], unguarded_calls = [] } = report ?? {};
    const unguarded = guard?.guarded || guard?.outage ? unguarded_calls : [];
    return new Map([...unguarded, ...not_enforced, ...rule_matches].map((row) => [row.id, row]));
  }, [report]);
}

/** What the rows are told of the whole session, once that has been read. */
export interface Overview {
  turns?: CostOfRuns | undefined;
  /** The session's length when its turns were read. */
  readTo?: number;
  guarded?: ReadonlyMap<string, GuardedCall>;
  /** Present while the session is too large to be read whole unasked, and after a read failed. */
  load?: (() => void) | undefined;
}

export const OverviewContext = createContext<Overview>({});
