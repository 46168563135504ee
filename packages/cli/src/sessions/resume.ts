import type { Command } from "commander";
import { homeVariables } from "../agent-homes.ts";
import type { ResumeFlags } from "../resume/command.ts";
import { choiceOption } from "../usage.ts";

export function addResumeCommand(session: Command): void {
  const agents = Object.keys(homeVariables);
  session
    .command("resume")
    .description("write a session into an agent's own store, and print the command that continues it")
    .argument("<session>")
    .addOption(
      choiceOption(
        "--agent <agent>",
        "claude-code has not been tried with the real program",
        agents,
      ).makeOptionMandatory(),
    )
    .option("--after-event <event>", "fork after this event, by id or seq, and continue the fork")
    .option("--message <text>", "have the command send this, and end with the answer")
    .option("--cwd <folder>", "where the agent works (default: the session's folder, or else this one)")
    .option("--run", "run the command too")
    .action(async (id: string, flags: ResumeFlags, command: Command) =>
      (await import("../resume/command.ts")).runResume(id, flags, command),
    );
}
