import type { JsonObject } from "@trajectory/core";
import { plural } from "@trajectory/core";
import { scheduledJobs } from "@trajectory/core/jobs";
import { Argument, type Command } from "commander";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import { cleanArchived } from "../lifecycle/clean.ts";
import { liftHold, listHolds, placeHold } from "../lifecycle/holds.ts";
import { failOnFailures, runJob } from "../lifecycle/jobs.ts";
import { printResult } from "../terminal/output.ts";
import { fields } from "../terminal/table.ts";
import { parseDuration } from "../usage.ts";

export function addLifecycleCommands(program: Command): void {
  const session = group(program, "session");
  session
    .command("archive")
    .description("move idle sessions to the archive, where they read as before")
    .requiredOption(
      "--older-than <age>",
      "how long ago the last append must have been, such as 30d",
      parseDuration,
    )
    .action(async ({ olderThan }: { olderThan: number }, command: Command) => {
      const result = await runJob<{ archived: number }>(connect(command), "Archiving", "/v1/archive", {
        olderThanMs: olderThan,
      });
      printResult(command, result, ({ archived }) => `Archived ${plural(archived, "session")}.`);
      failOnFailures(result);
    });

  session
    .command("clean")
    .description("destroy the archived sessions, for good")
    .requiredOption("--archived-only", "active sessions are never destroyed, and this says that you know it")
    .option("--dry-run", "only say what would be destroyed")
    .option("--yes", "do not ask")
    .action(cleanArchived);

  session
    .command("hold")
    .description("place a legal hold, which keeps a session from being destroyed")
    .argument("<id>")
    .option("--reason <text>", "kept in the service's trail")
    .action(placeHold);

  session
    .command("holds")
    .description("list a session's legal holds, with who placed each and why")
    .argument("<id>")
    .action(listHolds);

  session
    .command("release")
    .description("lift a legal hold; a session can be destroyed only when all of its holds are lifted")
    .argument("<id>")
    .option("--hold <hold-id>", "which hold, if the session has several")
    .action(liftHold);

  group(program, "job")
    .command("run")
    .description("run a scheduled job now, and wait until it is done")
    .addArgument(new Argument("<job>").choices(scheduledJobs))
    .action(async (kind: string, _options: unknown, command: Command) => {
      const result = await runJob<JsonObject>(connect(command), `Running the ${kind} job`, "/v1/jobs", {
        kind,
      });
      const counts = Object.entries(result).flatMap(([name, value]) =>
        typeof value === "number" ? [[name, value] as const] : [],
      );
      printResult(command, result, () => `The ${kind} job is done.\n${fields(counts)}`.trimEnd());
      failOnFailures(result);
    });
}
