import type { EventType } from "../events/event.ts";
import type { Channel } from "../session/tally.ts";

/**
 * The auditor's questions over the scheduled files, in SQL that Athena and DuckDB both run. `day` is the day
 * of sealing, which is never before an event was received: narrowing it is what keeps a scan small.
 */
export const eventsTable = "events";

// A session that was recorded from both its transcript and its telemetry counts once, by the report's rules:
// those of `totalsOf` for totals, and of the session model for decisions and files.
const countOf = (channel: Channel, type: EventType): string =>
  `sum(CASE WHEN channel <> '${channel}' THEN 0 WHEN type = '${type}' THEN 1 WHEN retracted_type = '${type}' THEN -1 ELSE 0 END)`;
const tokensOf = (column: string): string =>
  `CASE WHEN bool_or(channel = 'main' AND input_tokens + output_tokens > 0)
      THEN sum(CASE WHEN channel = 'main' THEN ${column} ELSE 0 END) ELSE sum(${column}) END`;

const totalled = {
  tool_calls: `greatest(coalesce(nullif(${countOf("main", "tool.call")}, 0), ${countOf("logs", "tool.call")}),
      count(rule_action) FILTER (WHERE type = 'custom'))`,
  errors: `greatest(${countOf("main", "error.occurred")}, ${countOf("logs", "error.occurred")})`,
  input_tokens: tokensOf("input_tokens"),
  output_tokens: tokensOf("output_tokens"),
};

// Twins are found with windows, not joins: Athena scans the table again for each mention of it.
const decisions = `
WITH decisions AS (
  SELECT d.timestamp_ms, d.project, d.session_id, d.channel, r.call_id, r.tool, d.decision, d.verified,
    CASE WHEN d.verified AND d.rule IS NULL THEN d.actor ELSE d.decided_by END AS decided_by, r.data AS request, d.rule,
    bool_or(d.rule IS NOT NULL AND d.decision = 'denied') OVER (PARTITION BY d.session_id, r.call_id, d.decision) AS blocked,
    bool_or(d.channel = 'logs') OVER (PARTITION BY d.session_id, r.call_id, d.decision) AS in_logs
  FROM ${eventsTable} d
  LEFT JOIN ${eventsTable} r ON r.session_id = d.session_id AND r.id = d.approval_id
  LEFT JOIN ${eventsTable} x ON x.session_id = d.session_id AND x.retracted_id = d.id
  WHERE d.type = 'tool.approval.resolved' AND x.id IS NULL
)
SELECT timestamp_ms, project, session_id, tool, decision, verified, decided_by, request, rule
FROM decisions
WHERE (call_id IS NULL OR channel = 'logs' OR verified OR NOT in_logs) AND (call_id IS NULL OR verified OR NOT blocked)`;

export const savedQueries = {
  totals: {
    description: "Sessions, events, calls, errors and tokens by project",
    sql: `
WITH per_session AS (
  SELECT project, count(*) AS events,
${Object.entries(totalled)
  .map(([name, total]) => `    ${total} AS ${name}`)
  .join(",\n")}
  FROM ${eventsTable} GROUP BY project, session_id
)
SELECT project, count(*) AS sessions, sum(events) AS events, ${Object.keys(totalled)
      .map((name) => `sum(${name}) AS ${name}`)
      .join(", ")}
FROM per_session GROUP BY project ORDER BY project`,
  },
  approvals: {
    description: "Who decided what, and whether the decision is verified",
    sql: `${decisions}\nORDER BY timestamp_ms`,
  },
  denials: {
    description: "What was denied, and by whom",
    sql: `${decisions} AND decision = 'denied'\nORDER BY timestamp_ms`,
  },
  files: {
    description: "Files that a successful writing call changed",
    sql: `
WITH parts AS (
  SELECT project, session_id, seq, type, channel, call_id, written_paths, status, retracted_id,
    type = 'tool.call' OR (tool_call_id IS NULL AND written_paths IS NOT NULL AND type = 'custom') AS is_call,
    CASE WHEN type = 'tool.call' THEN id ELSE coalesce(tool_call_id, retracted_id, id) END AS call_event
  FROM ${eventsTable} WHERE type IN ('tool.call', 'tool.result', 'custom')
), calls AS (
  SELECT project, session_id,
    max(channel) FILTER (WHERE is_call) AS channel,
    max(call_id) FILTER (WHERE is_call) AS call_id,
    coalesce(max(written_paths) FILTER (WHERE NOT is_call), max(written_paths)) AS written_paths,
    coalesce(
      max_by(status, seq) FILTER (WHERE type = 'custom' AND status IS NOT NULL) = 'success',
      bool_or(type = 'tool.result' AND status = 'success'),
      false
    ) AS succeeded
  FROM parts GROUP BY project, session_id, call_event
  HAVING bool_or(is_call) AND count(retracted_id) = 0
), twinned AS (
  SELECT *,
    bool_or(channel = 'main') OVER (PARTITION BY session_id, call_id) AS in_transcript,
    bool_or(channel = 'logs' AND succeeded) OVER (PARTITION BY session_id, call_id) AS succeeded_in_logs
  FROM calls
)
SELECT c.project, written.path, count(*) AS changes, count(DISTINCT c.session_id) AS sessions
FROM twinned c
CROSS JOIN UNNEST(c.written_paths) AS written (path)
WHERE CASE
  WHEN c.call_id IS NULL THEN c.succeeded
  WHEN c.channel = 'main' THEN c.succeeded OR c.succeeded_in_logs
  ELSE c.succeeded AND NOT c.in_transcript
END
GROUP BY c.project, written.path ORDER BY changes DESC, written.path`,
  },
};
