import { join } from "node:path";
import { DSHClient } from "@trajectory/sdk";
import { runCommand } from "../command.ts";
import { type Figure, race, rounded, type Section } from "../figures.ts";
import { withServer } from "../server.ts";

/** The built command resumes a session of 10,000 events in each agent, and exports it in the default format. */
export const resume: Section = ({ corpus, scale }) =>
  withServer({}, async (server, data) => {
    const events = Math.ceil(10_000 * scale);
    const lines = corpus.slice(0, events).map((event) => JSON.stringify(event));
    await new DSHClient({ baseUrl: server.url, apiKey: "" }).session("long").appendLines(lines);
    // The commands inherit these, and so write nothing into the folders of this machine's agents.
    for (const name of ["CODEX_HOME", "DSH_HOME", "CLAUDE_CONFIG_DIR"]) process.env[name] = join(data, name);

    const timed = async (...args: string[]): Promise<number> =>
      (await runCommand("session", ...args, "--url", server.url)).ms;
    const resuming =
      (agent: string, ...more: string[]) =>
      () =>
        timed("resume", "long", "--agent", agent, ...more);
    let exports = 0;
    const { exporting, ...ms } = await race(7, {
      exporting: () => timed("export", "long", "--output", join(data, `long-${exports++}.json`)),
      "in Codex": resuming("codex"),
      "in DeepSeek Harness": resuming("dsh"),
      "in Claude Code": resuming("claude-code"),
      "as a fork in Codex": resuming("codex", "--after-event", String(events)),
    });
    return Object.entries(ms).map(
      ([how, resumeMs]): Figure => ({
        measure: `Resuming ${rounded(events)} events ${how}, against exporting`,
        value: resumeMs / exporting,
        unit: "×",
        mark: { atMost: 2 },
        detail: `${rounded(resumeMs)} ms against ${rounded(exporting)} ms`,
      }),
    );
  });
