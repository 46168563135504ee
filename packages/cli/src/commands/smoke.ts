import type { Command } from "commander";
import { connect } from "../connection.ts";
import type { CheckResult, SmokeResult } from "../smoke/smoke.ts";
import { print, printResult, wantsJson } from "../terminal/output.ts";

const checkLine = ({ name, passed, ms, error }: CheckResult): string =>
  passed ? `ok    ${name} (${ms} ms)` : `FAIL  ${name}: ${error}`;

const summary = ({ checks, sessionId }: SmokeResult): string =>
  `\n${checks.filter(({ passed }) => passed).length} of ${checks.length} checks passed. Its sessions start with ${sessionId}.`;

export function addSmokeCommand(program: Command): void {
  program
    .command("smoke")
    .description("check a running service from end to end, with an admin's key")
    .argument("[url]", "the same as --url")
    .addHelpText("after", "\nIt leaves a few sessions in the project `smoke`.")
    .action(async (url: string | undefined, _flags: object, command: Command) => {
      if (url) program.setOptionValue("url", url);
      const { smokeTest } = await import("../smoke/smoke.ts");
      const result = await smokeTest(connect(command), (check) => {
        if (!wantsJson(command)) print(checkLine(check));
      });
      printResult(command, result, summary);
      if (!result.passed) process.exitCode = 1;
    });
}
