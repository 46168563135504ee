import { realpathSync } from "node:fs";
import { shellWord } from "@trajectory/core";

/** The file that Node was started on, past the link that npm makes for a package's command. */
export const ownScript = (): string => realpathSync(process.argv[1] ?? "");

/**
 * A shell's line that starts this very program from any folder. `trajectory` is on the PATH only after a global install,
 * and an agent may run its hooks with another PATH, on which even `node` is missing or too old.
 */
export const ownCommandLine = (...args: string[]): string =>
  [process.execPath, ownScript(), ...args].map(shellWord).join(" ");
