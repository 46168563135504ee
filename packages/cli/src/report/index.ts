/** The gate's rules, for tests that check them without starting the command. */

export { lineageOf } from "./lineage.ts";
export { isForbidden, isOutside } from "./path-patterns.ts";
