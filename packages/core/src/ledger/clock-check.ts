import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import { clockRowKey } from "./rows.ts";

/** What earlier seals found wrong with the clock. */
interface ClockRow {
  /** The first reading that was refused, while no later one has been plausible. */
  refusedAt?: number;
  /** Whether the alarm was raised for a ledger that is dated ahead of the clock. */
  aheadReported?: boolean;
}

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
 * accepted once it has kept running from there.
 */
export class ClockCheck {
  readonly #rows: Documents<ClockRow>;
  #hasPassed = false;

  constructor(private readonly backends: Pick<Backends, "ledger" | "clock" | "random" | "telemetry">) {
    this.#rows = new Documents({ ...backends, store: backends.ledger });
  }

  /** The clock's time. If it cannot be trusted, this raises the alarm and throws. */
  async now(known: KnownTimes): Promise<number> {
    const now = this.backends.clock.now();
    if (!isPlausible(now, known)) await this.#requireConfirmed(now);
    else if (!this.#hasPassed) await this.#recordPlausible(now, known);
    return now;
  }

  async #requireConfirmed(now: number): Promise<void> {
    const row = await this.#rows.update(clockRowKey, (row) => ({
      ...row,
      refusedAt: Math.min(row?.refusedAt ?? now, now),
    }));
    if (now >= (row?.refusedAt ?? now) + limits.sealClockConfirmMs) return;
    this.backends.telemetry.alarm("job_failed", { job: "seal", code: "clock_wrong", clock: now });
    throw new TrajectoryError(
      "failed",
      "clock_wrong",
      `The clock reads ${new Date(now).toISOString()}, which is far from the times of the ledger and the log, so the seal stopped. If the clock is wrong, set it. If it is right, sealing goes on by itself in ${limits.sealClockConfirmMs / 60_000} minutes.`,
    );
  }

  /** Forgets a refusal. It raises the alarm, once, if the ledger shows that a wrong clock was accepted earlier. */
  async #recordPlausible(now: number, { lastLeaf = now }: KnownTimes): Promise<void> {
    const isAhead = lastLeaf > now + limits.sealLagMsMax;
    await this.#rows.update(clockRowKey, (row) => {
      if (isAhead && !row?.aheadReported)
        this.backends.telemetry.alarm("job_failed", {
          job: "seal",
          code: "ledger_ahead",
          clock: now,
          lastLeaf,
        });
      return isAhead || row ? { aheadReported: isAhead || undefined } : undefined;
    });
    this.#hasPassed = true;
  }
}
