import type { JsonObject } from "@trajectory/core";
import { plural } from "@trajectory/core";
import { scheduledJobs } from "@trajectory/core/jobs";
import { sessionPath } from "@trajectory/sdk/internal";
import { Argument, type Command } from "commander";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import { cleanArchived } from "../lifecycle/clean.ts";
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
    .action(async (id: string, { reason }: { reason?: string }, command: Command) => {
      const hold = await connect(command).request("PUT", sessionPath(id, "/hold"), {
        body: { reason },
        accepts: (answer) => answer.sessionId === id && answer.hold === true,
      });
      printResult(command, hold, () => `Session ${id} is held.`);
    });

  session
    .command("release")
    .description("lift a legal hold")
    .argument("<id>")
    .action(async (id: string, _options: unknown, command: Command) => {
      const hold = await connect(command).request("DELETE", sessionPath(id, "/hold"), {
        accepts: (answer) => answer.sessionId === id,
      });
      printResult(command, hold, () => `Session ${id} has no hold.`);
    });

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
