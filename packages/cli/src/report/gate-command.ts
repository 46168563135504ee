import { resolve, win32 } from "node:path";
import { estimateNote, plural } from "@trajectory/core";
import type { Report } from "@trajectory/core/report";
import { type Command, InvalidArgumentError, Option } from "commander";
import { connect } from "../connection.ts";
import { printResult } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { type Cell, table } from "../terminal/table.ts";
import { collect, parseCount, UsageError } from "../usage.ts";
import { type Check, limitRule, measures, pathRule, type Rule } from "./gate.ts";
import { type Gap, gapsOf, type Need } from "./gate-gaps.ts";
import { describeGuarding, type Guarding, guardingOf, hasGuarding } from "./guarding.ts";

interface GateOptions {
  denyPath?: string[];
  allowPath?: string[];
  root: string;
  strict?: true;
  [limit: string]: unknown;
}

interface Outcome {
  passed: boolean;
  strict: boolean;
  /** With a limit on cost: the date of the price table. */
  pricesAsOf?: string;
  sessions: { sessionId: string; passed: boolean; checks: Check[]; notJudged: Gap[]; guard?: Guarding }[];
}

export function addGateCommand(program: Command): void {
  const gate = program
    .command("gate")
    .description("fail a CI job when a session exceeds a limit")
    .argument("<id...>", "the sessions, each of which is held to every limit");
  for (const { flag, description, rate, dollars } of measures) {
    if (rate) gate.option(`${flag} <rate>`, `the largest ${description}, as 0.2 or 20%`, parseRate);
    else if (dollars) gate.option(`${flag} <dollars>`, `the most ${description}`, parseDollars);
    else gate.option(`${flag} <count>`, `the most ${description}`, parseCount);
  }
  gate
    .option("--deny-path <glob>", "fail if a file that matches was touched; may be repeated", collectGlob)
    .option("--allow-path <glob>", "fail if any other file was touched; may be repeated", collectGlob)
    .option("--root <dir>", "the folder that the agent worked in", ".")
    .option("--strict", "also fail if the log leaves something that could not be judged")
    .action(async (ids: string[], options: GateOptions, command: Command) => {
      const { rules, needs } = await rulesOf(options);
      const client = connect(command);
      const sessions: Outcome["sessions"] = [];
      let pricesAsOf: string | undefined;
      const judge = async (sessionId: string): Promise<void> => {
        const report = (await client.session(sessionId).getReport()) as Report;
        if (needs.has("prices")) pricesAsOf = report.prices_as_of;
        const checks = rules.map((rule) => rule(report));
        const notJudged = gapsOf(report, needs, ids);
        const passed =
          checks.every((check) => check.passed) && !notJudged.some((gap) => options.strict || gap.fails);
        const showsGuard = hasGuarding(report) || (needs.has("guard") && report.guard);
        sessions.push({
          sessionId,
          passed,
          checks,
          notJudged,
          ...(showsGuard && { guard: guardingOf(report) }),
        });
      };
      await withProgress(
        "Checking sessions",
        async (progress) => {
          for (const id of ids) await judge(id).then(() => progress.advance(1));
        },
        { total: ids.length },
      );
      const passed = sessions.every((session) => session.passed);
      printResult(
        command,
        { passed, strict: options.strict === true, pricesAsOf, sessions },
        (outcome) => describeGuarding(sessions) + describe(outcome),
      );
      if (!passed) process.exitCode = 1;
    });
}

function parseRate(text: string): number {
  const [, amount, percent] = /^(\d+(?:\.\d+)?|\.\d+) ?(%)?$/.exec(text.trim()) ?? [];
  // Moving the point in the text gives the same double as 0.07; dividing by 100 may not.
  const rate = Number(percent ? `${amount}e-2` : amount);
  if (rate <= 1) return rate;
  throw new InvalidArgumentError("Write a fraction from 0 to 1, such as 0.2, or a percentage, such as 20%.");
}

function parseDollars(text: string): number {
  const [, amount] = /^\$?(\d{1,12}(?:\.\d+)?|\.\d+)$/.exec(text.trim()) ?? [];
  if (amount) return Number(amount);
  throw new InvalidArgumentError("Write a number of dollars, such as 2.50.");
}

function collectGlob(text: string, earlier?: string[]): string[] {
  if (/^\s*(?:!|$)/.test(text))
    throw new InvalidArgumentError("Write a path or a glob, without a leading !, such as 'src/**'.");
  return collect(text, earlier);
}

async function rulesOf(options: GateOptions): Promise<{ rules: Rule[]; needs: Set<Need> }> {
  const needs = new Set<Need>();
  const rules = measures.flatMap((measure) => {
    const limit = options[new Option(measure.flag).attributeName()];
    if (typeof limit !== "number") return [];
    if (measure.needs) needs.add(measure.needs);
    return [limitRule(measure, limit)];
  });
  const { isForbidden, isOutside } = await import("./path-patterns.ts");
  const { denyPath, allowPath } = options;
  const root = win32.isAbsolute(options.root) ? options.root : resolve(options.root);
  if (denyPath) rules.push(pathRule("--deny-path", denyPath, isForbidden(denyPath, root)));
  if (allowPath) rules.push(pathRule("--allow-path", allowPath, isOutside(allowPath, root)));
  if (rules.length === 0) throw new UsageError("Name at least one limit, such as --max-errors 0.");
  if (denyPath || allowPath) needs.add("files");
  return { rules, needs };
}

function describe({ strict, pricesAsOf, sessions }: Outcome): string {
  const shown = (value: Check["actual"]): Cell =>
    Array.isArray(value) ? value.join(", ") : value === null ? "unknown" : Number(value.toFixed(4)) || value;
  const rows = sessions.flatMap(({ sessionId, checks }) => checks.map((check) => ({ sessionId, ...check })));
  const failed = rows.filter((row) => !row.passed).length;
  const results = table(rows, [
    { title: "SESSION", value: (row) => row.sessionId },
    { title: "CHECK", value: (row) => row.check },
    { title: "RESULT", value: (row) => (row.judged === false ? "not judged" : row.passed ? "ok" : "FAIL") },
    { title: "LIMIT", value: (row) => shown(row.limit) },
    { title: "ACTUAL", value: (row) => shown(row.actual), charsMax: 1000 },
  ]);
  const list = pricesAsOf ? `${results}\nCost is ${estimateNote(pricesAsOf)}.` : results;
  const judged = rows.filter((row) => row.judged !== false).length;
  const passed = judged === rows.length ? "Passed" : `Could not judge ${rows.length - judged} of`;
  const verdict = `${failed === 0 ? passed : `Failed ${failed} of`} ${plural(rows.length, "check")}`;
  const gaps = sessions.flatMap(({ sessionId, notJudged }) =>
    notJudged.map((gap) => ({ sessionId, ...gap })),
  );
  if (gaps.length === 0) return `${list}\n${verdict}.`;
  const open = table(gaps, [
    { title: "SESSION", value: (gap) => gap.sessionId },
    { title: "COULD NOT JUDGE", value: (gap) => gap.message, charsMax: 1000 },
  ]);
  if (gaps.some((gap) => gap.fails))
    return `${list}\n${verdict}.\n\n${open}\nFailed, because an erased event may have broken a limit.`;
  if (!strict) return `${open}\nOnly --strict fails on these.\n\n${list}\n${verdict}.`;
  return `${list}\n${verdict}.\n\n${open}\nFailed, because --strict does not pass what could not be judged.`;
}
