import type { Command } from "commander";

const descriptions = {
  session: "list, read, export, fork and manage sessions",
  approval: "see and decide what agents are waiting for",
  rules: "try rules on one call, or on past sessions",
  key: "manage API keys",
  audit: "export a whole team's records",
  ledger: "read the signed ledger",
  job: "run the server's background jobs",
} as const;

/** The command `trajectory NAME`, made on first use, so that several features can add to it. */
export function group(program: Command, name: keyof typeof descriptions): Command {
  const made = program.commands.find((command) => command.name() === name);
  return made ?? program.command(name).description(descriptions[name]);
}
