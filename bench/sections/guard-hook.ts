import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { resolveConfig } from "@trajectory/core/config";
import { startServer } from "@trajectory/local";
import { race, rounded, type Section } from "../figures.ts";

/** What an agent waits for before each tool call: the built `trajectory guard`, with a key, against a server on loopback. */
export const guardHook: Section = async ({ scale }) => {
  const data = await mkdtemp(join(tmpdir(), "trajectory-bench-"));
  const telemetry = { info: () => undefined, error: console.error, alarm: console.error };
  const rules = [
    { name: "no-force-push", match: { command: "git push .*--force" }, action: "deny" } as const,
  ];
  const config = resolveConfig({ rules });
  const server = await startServer({ data, port: 0, auth: true, timers: false, telemetry, config });
  // Nothing else is inherited. Extra certificates, for one, would slow Node's start, and so flatter the ratio.
  const env = { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: server.adminKey, XDG_STATE_HOME: data };
  const node = (args: string[], input = ""): Promise<unknown> => {
    const running = promisify(execFile)(process.execPath, args, { env });
    running.child.stdin?.end(input);
    return running;
  };
  let calls = 0;
  const call = { session_id: "bench", cwd: data, tool_name: "Bash", tool_input: { command: "git status" } };
  try {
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
  } finally {
    await server.close();
    await rm(data, { recursive: true, force: true });
  }
};
