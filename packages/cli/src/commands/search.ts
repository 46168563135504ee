import { callOutcomes } from "@trajectory/core/session";
import type { Command } from "commander";
import { withPeriod } from "../period-options.ts";
import type { SearchFlags } from "../search/search.ts";
import { parseTypes } from "../sessions/reading.ts";
import { choiceOption, parseCount } from "../usage.ts";

export function addSearchCommand(program: Command): void {
  withPeriod(program.command("search"))
    .description("find events in every session that you may read")
    .argument("[text]", "the text to find, in any letter case")
    .option("--regex <pattern>", "only events that match this RE2 regular expression, in any letter case")
    .option("--tool <name>", "only calls of this tool")
    .option("--command <text>", "only calls whose command line holds this")
    .option("--path <glob>", "only calls that name such a file, such as 'src/auth/**'")
    .addOption(choiceOption("--outcome <outcome>", "only calls with this outcome", callOutcomes))
    .option("--type <types>", "only these types, separated by commas", parseTypes)
    .option("--project <project>", "only this project's sessions")
    .option("--owner <actor>", "only this owner's sessions, such as key:ci")
    .option("--limit <count>", "at most this many hits (default: all)", parseCount)
    .addHelpText(
      "after",
      "\nExit status: 0 with or without hits, 1 if the search is incomplete, 130 if it was stopped.",
    )
    .action(async (text: string | undefined, flags: SearchFlags, command: Command) => {
      await (await import("../search/search.ts")).search(command, text, flags);
    });
}
