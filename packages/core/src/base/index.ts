/** Errors, limits, exact JSON and text: what every other layer uses. */

export {
  type ErrorKind,
  errorFields,
  isKind,
  messageOf,
  TrajectoryError,
  unsupportedFormat,
} from "./errors.ts";
export { newId, padded } from "./ids.ts";
export { parseJson, sameJson, stringifyJson } from "./json/exact.ts";
export { measureValue, minify, rawElements, rawMembers, skipSpace, skipString } from "./json/scan.ts";
export {
  asArray,
  asCount,
  asObject,
  asString,
  ExactNumber,
  isObject,
  type Json,
  type JsonObject,
  withSortedKeys,
} from "./json/value.ts";
export { dayMs, hourMs, limits, minuteMs, secondMs } from "./limits.ts";
export { type Amount, estimateNote, formatCost, sumAmounts } from "./money.ts";
export { pollDelayMs } from "./polling.ts";
export { shellWord } from "./shell.ts";
export { formatCount, preview, truncate, visible } from "./text.ts";
export { durationOf, formatBytes, formatDuration, plural } from "./units.ts";
