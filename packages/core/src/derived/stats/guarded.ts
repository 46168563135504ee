/**
 * A proposal and the agent's own record of the call may be dated on different days, so how far they overlap cannot be
 * worked out from one day's row. Each event instead stores how it changed the whole session's overlap.
 */
import { addCounts, type NamedCounts } from "./subtotal.ts";

/** Applies the stored adjustments to the counts of one day's actors. */
export function applyGuardAdjustments(actors: NamedCounts[]): void {
  for (const counts of actors) {
    const { unlogged = 0, echoes = 0 } = counts;
    addCounts(counts, { unlogged, echoes, approvals_denied: echoes, tool_calls: -unlogged }, -1);
    // Whoever denied a call need not be who asked about it.
    const asker = actors.find(({ approvals_requested = 0 }) => approvals_requested >= echoes) ?? counts;
    addCounts(asker, { approvals_requested: echoes }, -1);
  }
}
