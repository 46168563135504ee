import type { Command } from "commander";
import { agentsWithLogs } from "../agent-homes.ts";
import type { ResumeFlags } from "../resume/command.ts";
import { choiceOption } from "../usage.ts";

export function addResumeCommand(session: Command): void {
  session
    .command("resume")
    .description("hand a session to an agent, and print the command that continues it")
    .argument("<session>")
    .addOption(
      choiceOption(
        "--agent <agent>",
        "the agent that continues it; claude-code has not been tried with the real program",
        agentsWithLogs,
      ).makeOptionMandatory(),
    )
    .option("--after-event <event>", "fork after this event, by id or seq, and continue the fork")
    .option("--message <text>", "have the agent answer this message and then exit")
    .option("--cwd <folder>", "where the agent works (default: the session's folder, or else this one)")
    .option("--run", "run the command too")
    .action(async (id: string, flags: ResumeFlags, command: Command) =>
      (await import("../resume/command.ts")).runResume(id, flags, command),
    );
}
