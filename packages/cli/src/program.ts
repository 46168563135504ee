import { visible } from "@trajectory/core";
import { defaultUrl } from "@trajectory/sdk/internal";
import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { addAuditCommands } from "./commands/audit.ts";
import { addCaptureCommands } from "./commands/capture.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addEraseCommand } from "./commands/erase.ts";
import { addKeysCommands } from "./commands/keys.ts";
import { addLifecycleCommands } from "./commands/lifecycle.ts";
import { addLoginCommands } from "./commands/login.ts";
import { addProofCommands } from "./commands/proof.ts";
import { addReportCommands } from "./commands/report.ts";
import { addRulesCommands } from "./commands/rules.ts";
import { addSearchCommand } from "./commands/search.ts";
import { addServeCommands } from "./commands/serve.ts";
import { addSessionsCommands } from "./commands/sessions.ts";
import { addSmokeCommand } from "./commands/smoke.ts";

const features = [
  addServeCommands,
  addSessionsCommands,
  addSearchCommand,
  addCaptureCommands,
  addReportCommands,
  addRulesCommands,
  addLifecycleCommands,
  addEraseCommand,
  addAuditCommands,
  addProofCommands,
  addKeysCommands,
  addLoginCommands,
  addDoctorCommand,
  addSmokeCommand,
];

export function createProgram(): Command {
  // Subcommands copy these settings when they are made, so they come first.
  const program = new Command("trajectory")
    .description("The flight recorder for AI agents.")
    .version(manifest.version)
    .option("--url <url>", `the server (default: TRAJECTORY_URL, then ${defaultUrl})`)
    .option("--json", "print JSON, for programs")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message, write) => write(visible(message)) })
    .showHelpAfterError("Add --help to see the usage.")
    .addHelpText(
      "after",
      "\nTRAJECTORY_KEY holds the API key.\nExit status: 0 success, 1 failure, 2 wrong usage.",
    )
    .exitOverride();
  for (const add of features) add(program);
  return program;
}
