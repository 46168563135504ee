import type { Command } from "commander";
import type { EraseOptions } from "../erasure/erase.ts";

export function addEraseCommand(program: Command): void {
  program
    .command("erase")
    .description("erase events' content for good, in forks too")
    .argument("[session]")
    .argument("[event...]", "ids or seqs")
    .option(
      "--text <text>",
      "instead, every event in the team that holds this text, in any case; - reads it from stdin",
    )
    .option("--reason <text>", "kept in the ledger for good")
    .option("--dry-run", "only say what would be erased")
    .option("--yes", "do not ask")
    .option(
      "--status [erasure]",
      "instead, say what is done and what is left of one erasure, or list them all",
    )
    .action(async (session: string | undefined, events: string[], options: EraseOptions, command: Command) =>
      (await import("../erasure/erase.ts")).erase(session, events, options, command),
    );
}
