import { realpathSync } from "node:fs";

/** The file that Node was started on, past the link that npm makes for a package's command. */
export const ownScript = (): string => realpathSync(process.argv[1] ?? "");

/**
 * The words that start this very program from any folder. `trajectory` is on the PATH only after a global install,
 * and an agent may run its hooks with another PATH, on which even `node` is missing or too old.
 */
export const ownCommand = (): string[] => [process.execPath, ownScript()];
