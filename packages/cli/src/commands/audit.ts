import { plural } from "@trajectory/core";
import type { TeamStats } from "@trajectory/core/derived";
import type { ExportView } from "@trajectory/core/exports";
import { auditFormats } from "@trajectory/core/exports";
import { describeGaps } from "@trajectory/core/render";
import type { Command } from "commander";
import { describeStats } from "../audit/stats.ts";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import { withPeriod } from "../period-options.ts";
import { printResult } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { choiceOption } from "../usage.ts";

const withFilters = (command: Command): Command =>
  withPeriod(command)
    .option("--project <name>", "only this project's sessions")
    .option("--actor <actor>", "only events by this actor, such as key:ci");

/** Makes or finds an export with `idOf`, waits for it, and downloads it. */
async function fetchExport(command: Command, output: string, idOf: () => Promise<string>): Promise<void> {
  const { awaitExport, downloadExport, requireEmpty } = await import("../audit/download.ts");
  await requireEmpty(output);
  const client = connect(command);
  const view = await awaitExport(client, await idOf());
  const files = await downloadExport(client, view, output);
  const { events = 0 } = view.counts ?? {};
  printResult(
    command,
    { ...view, output, files },
    () => `Exported ${plural(events, "event")} to ${output}, in ${plural(files.length, "file")}.`,
  );
  const gaps = describeGaps(view.counts);
  if (gaps) throw new Error(`${gaps} \`trajectory verify\` on the bundle names them.`);
}

export function addAuditCommands(program: Command): void {
  const audit = group(program, "audit");
  withFilters(
    audit.command("export").description("export a period's events across the team, and download them"),
  )
    .addOption(
      choiceOption(
        "--by <time>",
        "go by each event's own time, or by when it was received (default: event)",
        ["event", "received"],
      ),
    )
    .option("--type <types>", "only these types of event, separated by commas")
    .option("--text <text>", "only events that hold this text")
    .addOption(
      choiceOption(
        "--format <format>",
        "a bundle can be verified offline; the others are tables or a report",
        auditFormats,
      ).makeOptionMandatory(),
    )
    .requiredOption("--output <path>", "a new or empty folder, or a new file that ends in .zip")
    .action(({ output, text, ...request }: { output: string; text?: string }, command: Command) =>
      fetchExport(
        command,
        output,
        async () =>
          (
            await connect(command).request<ExportView>("POST", "/v1/exports", {
              body: { ...request, q: text },
              accepts: ({ id }) => typeof id === "string",
            })
          ).id,
      ),
    );

  audit
    .command("download <id>")
    .description("download an export that was started earlier")
    .requiredOption("--output <path>", "a new or empty folder, or a new file that ends in .zip")
    .action((id: string, { output }: { output: string }, command: Command) =>
      fetchExport(command, output, async () => encodeURIComponent(id)),
    );

  audit
    .command("access")
    .description("list keys, roles, rules and retention, for a review")
    .action(async (_options: unknown, command: Command) =>
      (await import("../audit/access.ts")).reviewAccess(command),
    );

  audit
    .command("list")
    .description("list the exports that have not expired")
    .action(async (_options: unknown, command: Command) => {
      const views: ExportView[] = [];
      for await (const view of connect(command).list<ExportView>("/v1/exports", "exports")) views.push(view);
      const columns = (["id", "format", "status", "actor"] as const).map((name) => ({
        title: name.toUpperCase(),
        value: (view: ExportView) => view[name],
      }));
      printResult(command, views, () =>
        table(views, [...columns, { title: "STARTED", value: ({ createdAt }) => formatTime(createdAt) }]),
      );
    });

  withFilters(
    program.command("stats").description("total activity and cost by day, project and actor"),
  ).action(async (query: Record<string, string>, command: Command) => {
    printResult(
      command,
      await connect(command).request<TeamStats>("GET", "/v1/stats", { query }),
      describeStats,
    );
  });
}
