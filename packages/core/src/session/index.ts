/** The session model: what a run of records means. */

export { contentText, valueText } from "./content.ts";
export { counterNames } from "./counters.ts";
export type { State } from "./line-state.ts";
export { relations } from "./summary.ts";
export type { Counts } from "./tally.ts";
