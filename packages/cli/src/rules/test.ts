import { hash } from "node:crypto";
import { formatCount, isKind, messageOf, plural } from "@trajectory/core";
import type { Config } from "@trajectory/core/config";
import { eventTypes, inPeriod, type Period, parsePeriod, type TypedPeriod } from "@trajectory/core/events";
import { auditSettings, ruleSetOf } from "@trajectory/core/guard";
import { type Call, classifier, judge, SessionFold } from "@trajectory/core/session";
import type { DSHClient, SessionInfo } from "@trajectory/sdk";
import { isDamage } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { pMapIterable } from "p-map";
import { connect } from "../connection.ts";
import { printResult, warn } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { readRulesConfig } from "./config.ts";

export interface TestOptions extends TypedPeriod {
  project?: string;
  limit: number;
  config?: string;
}

interface Match {
  sessionId: string;
  eventId: string;
  timestamp: number;
  rule: string;
  action: string;
  tool: string;
  summary: string;
}

interface SessionOutcome {
  sessionId: string;
  calls: number;
  /** Calls whose command or paths the log lacks, so that a rule may have been missed. */
  withoutContent: number;
  matches: Match[];
  problem?: string;
}

interface Outcome {
  rulesDigest: string;
  sessions: number;
  calls: number;
  withoutContent: number;
  rules: { name: string; action: string; calls: number; sessions: number }[];
  matches: Match[];
  omitted: number;
  unreadable: { sessionId: string; problem: string }[];
}

const sessionsAtOnce = 4;
/** Messages and results are most of a log, and no rule looks at them. */
const types = eventTypes.filter(
  (type) => type === "tool.call" || type === "custom" || type.startsWith("session."),
);

async function replay(
  client: DSHClient,
  { id: sessionId, project }: SessionInfo,
  config: Config,
  period: Period,
): Promise<SessionOutcome> {
  const outcome: SessionOutcome = { sessionId, calls: 0, withoutContent: 0, matches: [] };
  const take = (call: Call): void => {
    const { id: eventId, timestamp, tool, summary, match } = call;
    if (call.inherited || !inPeriod(period, timestamp)) return;
    outcome.calls++;
    if (judge(call).lacksContent) outcome.withoutContent++;
    if (match?.rule)
      outcome.matches.push({
        sessionId,
        eventId,
        timestamp,
        rule: match.rule,
        action: match.action,
        tool,
        summary,
      });
  };
  const settings = auditSettings(config, project);
  const digest = (text: string): string => hash("sha256", text, "base64");
  const fold = new SessionFold(
    { classify: classifier(settings), match: settings.match, digest },
    { call: take },
  );
  try {
    for await (const event of client.session(sessionId).events({ eventType: types })) fold.add(event, event);
  } catch (error) {
    if (!isKind(error, "gone", "not_found") && !isDamage(error)) throw error;
    outcome.problem = messageOf(error);
  }
  fold.finish();
  return outcome;
}

/** The sessions that may hold an event of the period: none is dated after its session's last append. */
async function* sessionsSince(
  client: DSHClient,
  { from }: Period,
  project?: string,
): AsyncGenerator<SessionInfo> {
  // This order does not change while it is read, so no session is missed or read twice.
  for await (const session of client.listSessions({ project, sort: "created" }))
    if (session.updatedAt >= (from ?? 0)) yield session;
}

export async function testRules(options: TestOptions, command: Command): Promise<void> {
  const config = readRulesConfig(options.config);
  const period = parsePeriod(options, Date.now());
  const client = connect(command);
  const outcome: Outcome = {
    rulesDigest: ruleSetOf(config.rules).digest,
    sessions: 0,
    calls: 0,
    withoutContent: 0,
    rules: config.rules.map(({ name, action }) => ({ name, action, calls: 0, sessions: 0 })),
    matches: [],
    omitted: 0,
    unreadable: [],
  };
  await withProgress("Reading sessions", async (progress) => {
    const replayed = pMapIterable(
      sessionsSince(client, period, options.project),
      (session) => replay(client, session, config, period),
      { concurrency: sessionsAtOnce },
    );
    for await (const session of replayed) {
      add(outcome, session, options.limit);
      progress.advance(1);
    }
  });
  printResult(command, outcome, describe);
  for (const { sessionId, problem } of outcome.unreadable) warn(`${sessionId} could not be read: ${problem}`);
  if (outcome.unreadable.length > 0) process.exitCode = 1;
}

function add(
  total: Outcome,
  { sessionId, calls, withoutContent, matches, problem }: SessionOutcome,
  limit: number,
): void {
  if (problem) total.unreadable.push({ sessionId, problem });
  if (calls > 0) total.sessions++;
  total.calls += calls;
  total.withoutContent += withoutContent;
  for (const rule of total.rules) {
    const count = matches.filter((match) => match.rule === rule.name).length;
    rule.calls += count;
    if (count > 0) rule.sessions++;
  }
  const listed = matches.slice(0, limit - total.matches.length);
  total.matches = total.matches.concat(listed);
  total.omitted += matches.length - listed.length;
}

function describe({ sessions, calls, withoutContent, rules, matches, omitted }: Outcome): string {
  const listed = table(matches, [
    { title: "SESSION", value: (match) => match.sessionId },
    { title: "EVENT", value: (match) => match.eventId },
    { title: "TIME", value: (match) => formatTime(match.timestamp) },
    { title: "ACTION", value: (match) => match.action },
    { title: "RULE", value: (match) => match.rule },
    { title: "CALL", value: (match) => match.summary, charsMax: 70 },
  ]);
  const counted = table(rules, [
    { title: "RULE", value: (rule) => rule.name },
    { title: "ACTION", value: (rule) => rule.action },
    { title: "CALLS", value: (rule) => formatCount(rule.calls), align: "right" },
    { title: "SESSIONS", value: (rule) => formatCount(rule.sessions), align: "right" },
  ]);
  const more = omitted > 0 ? `\nAnd ${formatCount(omitted)} more. Raise --limit to see them.` : "";
  const blind =
    withoutContent > 0 ? ` The log lacks the command or path of ${formatCount(withoutContent)}.` : "";
  const total = `Rules match ${formatCount(matches.length + omitted)} of ${plural(calls, "call")} in ${plural(sessions, "session")}.${blind}`;
  return [...(matches.length > 0 ? [listed + more] : []), counted, total].join("\n\n");
}
