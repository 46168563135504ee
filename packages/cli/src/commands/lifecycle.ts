import type { JsonObject } from "@trajectory/core";
import { scheduledJobs } from "@trajectory/core/jobs";
import { Argument, type Command } from "commander";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import { archiveSessions } from "../lifecycle/archive.ts";
import { cleanArchived } from "../lifecycle/clean.ts";
import { liftHold, listHolds, placeHold } from "../lifecycle/holds.ts";
import { failOnFailures, runJob } from "../lifecycle/jobs.ts";
import { parseAge } from "../period-options.ts";
import { printResult } from "../terminal/output.ts";
import { fields } from "../terminal/table.ts";

export function addLifecycleCommands(program: Command): void {
  const session = group(program, "session");
  session
    .command("archive")
    .description("move a session, or all idle ones, to the archive")
    .argument("[id]")
    .option(
      "--older-than <age>",
      "in place of an id: all whose last append is this old, such as 30d, or before a date",
      parseAge,
    )
    .action(archiveSessions);

  session
    .command("clean")
    .description("destroy an archived session, or all of them, for good")
    .argument("[id]")
    .option("--archived-only", "in place of an id: all archived sessions; active ones are never destroyed")
    .option("--reason <text>", "kept in the service's trail; needed with an id")
    .option("--dry-run", "only say what would be destroyed")
    .option("--yes", "do not ask")
    .action(cleanArchived);

  session
    .command("hold")
    .description("place a legal hold, which keeps a session from being destroyed")
    .argument("<id>")
    .option("--reason <text>", "kept in the service's trail")
    .action(placeHold);

  session.command("holds").description("list a session's legal holds").argument("<id>").action(listHolds);

  session
    .command("release")
    .description("lift a legal hold")
    .argument("<id>")
    .option("--hold <hold-id>", "which hold, if the session has several")
    .action(liftHold);

  group(program, "job")
    .command("run")
    .description("run a scheduled job now, and wait until it is done")
    .addArgument(new Argument("<job>", "the job to run").choices(scheduledJobs))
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
