import { homedir } from "node:os";
import { join } from "node:path";

/** Where the command remembers what it has sent and seen. */
export function stateFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "trajectory");
}
