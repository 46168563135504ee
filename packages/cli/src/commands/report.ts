import type { Report } from "@trajectory/core/report";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import { addGateCommand } from "../report/gate-command.ts";
import { print, printJson, printResult, wantsJson } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { choiceOption } from "../usage.ts";

export function addReportCommands(program: Command): void {
  const session = group(program, "session");
  session
    .command("report")
    .description("report approvals, changed files, failures and cost")
    .argument("<id>", "the session")
    .addOption(
      choiceOption("--format <format>", "how to print it", ["table", "json", "markdown"]).default("table"),
    )
    .action(async (id: string, { format }: { format: string }, command: Command) => {
      const { reportMarkdown, reportText } = await import("../report/layout.ts");
      const report = await withProgress("Reading the session", () =>
        connect(command).session(id).getReport(),
      );
      if (format === "json" || wantsJson(command)) printJson(report);
      else print((format === "markdown" ? reportMarkdown : reportText)(report as Report));
    });

  session
    .command("diff")
    .description("compare two sessions, and check a fork's lineage")
    .argument("<a>", "a session")
    .argument("<b>", "another, often a fork of the first")
    .action(async (a: string, b: string, _options: unknown, command: Command) => {
      const { diffSessions } = await import("../report/diff.ts");
      const { diffText } = await import("../report/diff-layout.ts");
      const diff = await withProgress("Comparing", () => diffSessions(connect(command), a, b));
      printResult(command, diff, diffText);
      if (diff.lineage.some(({ status }) => status === "mismatch")) process.exitCode = 1;
    });

  addGateCommand(program);
}
