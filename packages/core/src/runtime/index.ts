/** Wires the log and its derived data to one process's storage. */

export { createRuntime, type Runtime } from "./runtime.ts";
