import { setFlagsFromString } from "node:v8";

/**
 * Little of a log is alive at once, but V8 lets the garbage of lines that hold images pile up to several
 * times that. This trades some speed for memory, in a process that runs beside the user's own work.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--optimize-for-size");
}
