import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { resumeSession } from "@trajectory/cli/resume";
import { afterAll, beforeEach, vi } from "vitest";
import { message } from "../support/api.ts";
import { homeAt, recording } from "./recording.ts";

export const agents = ["codex", "dsh", "claude-code"] as const;

export const said = (id, content = id) => ({ id, type: "agent.message", data: { content } });
export const call = (id, tool, params) => ({ id, type: "tool.call", data: { tool, params } });
export const result = (toolCallId, result, status = "success") => ({
  id: `${toolCallId}.result`,
  type: "tool.result",
  data: { toolCallId, status, result },
});
export const twoTurns = [message("first"), said("one"), message("second"), said("two")];

/** A server for the tests of one file, and for each test a new `scene.home` with the agents' folders. */
export function resuming(serverOptions = {}) {
  const scene = Object.assign(recording({ auth: true, ...serverOptions }), { home: "" });
  let count = 0;
  beforeEach(async () => {
    const name = `home${++count}`;
    scene.home = join(scene.folder, name);
    for (const [variable, value] of Object.entries(homeAt(scene.home))) vi.stubEnv(variable, value);
    // With a plain log beside it, the one that we write is plain too, and so can be read here.
    await scene.write(`${name}/dsh/sessions/--a--/other/session.jsonl`, "");
  });
  afterAll(() => vi.unstubAllEnvs());

  async function session(events: object[]) {
    const id = `s${++count}`;
    await scene.client.session(id).append(events);
    return id;
  }

  async function resume(id: string, agent, options = {}, client = scene.client) {
    const resumed = await resumeSession(client, id, { agent, ...options });
    const text = await readFile(resumed.path, "utf8");
    const rows = text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    return { ...resumed, agent, text, rows, notes: resumed.notes.join("\n") };
  }

  return { scene, session, resume };
}
