import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { race, rounded, type Section } from "../figures.ts";
import { withServer } from "../server.ts";

const rules = [{ name: "no-force-push", match: { command: "git push .*--force" }, action: "deny" } as const];

/** What an agent waits for before each tool call: the built `trajectory guard`, with a key, against a server on loopback. */
export const guardHook: Section = ({ scale }) =>
  withServer({ auth: true, config: { rules } }, async (server, data) => {
    // Nothing else is inherited. Extra certificates, for one, would slow Node's start, and so flatter the ratio.
    const env = { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: server.adminKey, XDG_STATE_HOME: data };
    const node = (args: string[], input = ""): Promise<unknown> => {
      const running = promisify(execFile)(process.execPath, args, { env });
      running.child.stdin?.end(input);
      return running;
    };
    let calls = 0;
    const call = { session_id: "bench", cwd: data, tool_name: "Bash", tool_input: { command: "git status" } };
    const { guard, bare } = await race(Math.ceil(100 * scale), {
      guard: () =>
        node(["dist/cli/trajectory.js", "guard"], JSON.stringify({ ...call, tool_use_id: `c${calls++}` })),
      bare: () => node(["-e", "0"]),
    });
    return [
      {
        measure: "An allowed call through trajectory guard, against node -e 0",
        value: guard / bare,
        unit: "×",
        mark: { atMost: 2.5 },
        detail: `${rounded(guard)} ms and ${rounded(bare)} ms`,
      },
    ];
  });
