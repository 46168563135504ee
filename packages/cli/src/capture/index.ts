/** Importing and following logs, for tests and scripts that do so without starting the command. */

export { Cursors } from "./cursors.ts";
export { Delivery, refusedPauseMs } from "./delivery.ts";
export { Follower } from "./follower.ts";
export { type Imported, importFiles } from "./import.ts";
export { isIncluded } from "./included.ts";
export { Scanner } from "./scanner.ts";
export { scanPauseMsMin } from "./watch.ts";
