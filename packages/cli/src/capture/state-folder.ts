import { homedir } from "node:os";
import { join } from "node:path";

/** Where followers remember what they have sent. */
export function stateFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "trajectory");
}
