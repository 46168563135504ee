/**
 * How a conditional write ended. `taken` may be the write's own earlier attempt, whose answer was lost.
 * A store that cannot answer throws an `unavailable` error, and the write may or may not have happened.
 */
export type PutOutcome = "stored" | "taken";
