import { TrajectoryError } from "../base/errors.ts";
import { limits, minuteMs } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import { clockRowKey } from "./rows.ts";

/** What earlier seals found wrong with the clock. */
interface ClockRow {
  /** The first reading that was refused, while no later one has been plausible. */
  refusedAt?: number;
  /** Each time at which the ledger was found to stand ahead of the clock, in ascending order. */
  aheadAt?: number[];
}

type ClockBackends = Pick<Backends, "ledger" | "clock" | "random">;

/** Keeps the row within an item's size. */
const aheadTimesMax = 1000;

const clockRows = (backends: ClockBackends): Documents<ClockRow> =>
  new Documents({ ...backends, store: backends.ledger });

export async function loadAheadTimes(backends: ClockBackends): Promise<number[]> {
  return (await clockRows(backends).get(clockRowKey))?.aheadAt ?? [];
}

/**
 * Whether a leaf has one of the times at which the ledger stood ahead of the clock. Such leaves share a time, but
 * for the millisecond that each marker adds, so this allows a minute.
 */
export const isAmongAheadTimes = (leafTime: number, aheadAt: readonly number[]): boolean =>
  aheadAt.some((time) => leafTime >= time && leafTime < time + minuteMs);

/** The other times that a seal knows. */
export interface KnownTimes {
  /** The time of the ledger's newest leaf. */
  lastLeaf?: number;
  /** When the newest commit that is being sealed was written, by its writer's clock. */
  lastWrite?: number;
}

function isPlausible(now: number, { lastLeaf, lastWrite }: KnownTimes): boolean {
  const known = [lastLeaf, lastWrite].filter((time) => time !== undefined);
  if (known.length === 0) return true;
  return (
    // A clock that is behind the ledger alone may be the right one, after a wrong one was accepted.
    (lastWrite === undefined || now >= Math.min(...known) - limits.sealLagMsMax) &&
    now <= Math.max(...known) + limits.sealClockJumpMsMax &&
    // On one machine the writer has the same clock, so its word is not enough for a jump of any length.
    now <= (lastLeaf ?? now) + limits.sealIdleMsMax
  );
}

/**
 * Keeps a wrong clock out of the ledger. Leaves' times never decrease, so one that is far ahead would misdate every
 * later leaf. A service that was off for months looks the same at its first seal, so a clock that has jumped is
 * accepted once it has kept running from there. A smaller jump, or a wrong clock that lasts, does get into the
 * ledger, and leaves keep the wrong date until the clock reaches it. Where a leaf has such a date, or is dated over
 * `sealLagMsMax` from its events' arrival, bundles and their reports go by that arrival, and the scheduled export
 * files it under the day of its own run.
 */
export class ClockCheck {
  readonly #rows: Documents<ClockRow>;
  #hasPassed = false;

  constructor(private readonly backends: ClockBackends & Pick<Backends, "telemetry">) {
    this.#rows = clockRows(backends);
  }

  /** The clock's time. If it cannot be trusted, this raises the alarm and throws. */
  async now(known: KnownTimes): Promise<number> {
    const now = this.backends.clock.now();
    const { lastLeaf = now } = known;
    if (!isPlausible(now, known)) await this.#requireConfirmed(now, lastLeaf);
    else if (!this.#hasPassed) await this.#forgetRefusal();
    if (lastLeaf > now + limits.sealAheadMsMax) await this.#recordAhead(now, lastLeaf);
    return now;
  }

  async #requireConfirmed(now: number, lastLeaf: number): Promise<void> {
    const row = await this.#rows.update(clockRowKey, (row) => {
      const refusedAt = Math.min(row?.refusedAt ?? now, now);
      // A clock that is much further ahead than when it was refused has jumped again, rather than run on.
      const hasJumped = now >= lastLeaf && now > refusedAt + limits.sealLagMsMax;
      return { ...row, refusedAt: hasJumped ? now : refusedAt };
    });
    if (now >= (row?.refusedAt ?? now) + limits.sealClockConfirmMs) return;
    this.backends.telemetry.alarm("job_failed", { job: "seal", code: "clock_wrong", clock: now });
    throw new TrajectoryError(
      "failed",
      "clock_wrong",
      `The clock reads ${new Date(now).toISOString()}, which is far from the times of the ledger and the log, so the seal stopped. If the clock is wrong, set it. If it is right, sealing goes on by itself in ${limits.sealClockConfirmMs / 60_000} minutes.`,
    );
  }

  async #forgetRefusal(): Promise<void> {
    await this.#rows.update(clockRowKey, (row) =>
      row?.refusedAt === undefined ? undefined : { aheadAt: row.aheadAt },
    );
    this.#hasPassed = true;
  }

  /** Raises the alarm once for a wrong clock that got into the ledger, and notes where, so that bundles look there. */
  async #recordAhead(now: number, lastLeaf: number): Promise<void> {
    await this.#rows.update(clockRowKey, (row) => {
      const aheadAt = row?.aheadAt ?? [];
      if (isAmongAheadTimes(lastLeaf, aheadAt)) return undefined;
      this.backends.telemetry.alarm("job_failed", {
        job: "seal",
        code: "ledger_ahead",
        clock: now,
        lastLeaf,
      });
      return { ...row, aheadAt: [...aheadAt, lastLeaf].slice(-aheadTimesMax) };
    });
  }
}
