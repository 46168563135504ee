import { asString, type JsonObject, secondMs } from "@trajectory/core";
import { timeOf } from "../transcript.ts";

/** Codex copies a parent's rows in one burst, so a pause this long means that the copy has ended. */
const replayPauseMs = secondMs;

/** When a version 7 UUID was made. */
export function uuidTime(id: unknown): number | undefined {
  const [, high, low] = /^([\da-f]{8})-([\da-f]{4})-7/i.exec(asString(id) ?? "") ?? [];
  return high ? Number.parseInt(`${high}${low}`, 16) : undefined;
}

/**
 * Finds the rows that a fork or subagent replays from its parent. They carry fresh timestamps, but a
 * turn's id tells when the turn really ran.
 */
export class Replay {
  readonly #threads = new Set<unknown>();
  readonly #turns = new Set<string>();
  #turn: string | undefined;
  /** When a fork or subagent was made. It is set from its header until its first own turn. */
  #createdAt: number | undefined;
  #state: "own" | "copied" | "copied_until_pause" = "own";
  #lastTime: number | undefined;

  isCopy(row: JsonObject, payload: JsonObject, hasParent: boolean): boolean {
    const time = timeOf(row.timestamp);
    const paused = time !== undefined && time - (this.#lastTime ?? time) >= replayPauseMs;
    this.#lastTime = time;
    if (paused && this.#state === "copied_until_pause") this.#beginOwn();
    if (row.type === "session_meta") this.#header(payload, hasParent, time);
    else if (row.type === "turn_context" || payload.type === "task_started") this.#beginTurn(payload);
    return this.#state !== "own";
  }

  #header(meta: JsonObject, hasParent: boolean, time: number | undefined): void {
    const ancestor = this.#createdAt !== undefined && [...this.#threads].at(-1) !== meta.id;
    if (ancestor) this.#state = "copied_until_pause";
    else if (!this.#threads.has(meta.id)) {
      this.#threads.add(meta.id);
      this.#turn = undefined;
      this.#createdAt = hasParent ? (uuidTime(meta.id) ?? timeOf(meta.timestamp) ?? time ?? 0) : undefined;
    }
  }

  #beginTurn({ turn_id, started_at }: JsonObject): void {
    const turn = asString(turn_id);
    if (turn === undefined || turn === this.#turn) return;
    // `started_at` is in whole seconds, so it stands for the end of its second.
    const ranAt =
      uuidTime(turn) ?? (typeof started_at === "number" ? (started_at + 1) * secondMs : undefined);
    const seen = this.#turns.has(turn);
    this.#turn = turn;
    this.#turns.add(turn);
    if (seen || (ranAt !== undefined && ranAt < (this.#createdAt ?? 0))) this.#state = "copied";
    else if (ranAt !== undefined || this.#state !== "copied_until_pause") this.#beginOwn();
  }

  #beginOwn(): void {
    this.#state = "own";
    this.#createdAt = undefined;
  }
}
