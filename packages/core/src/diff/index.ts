/** Finds where two sessions part, for the command and the viewer alike. */

export { isStep, sharedStart, stepsOf } from "./steps.ts";
