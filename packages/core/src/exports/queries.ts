/**
 * The auditor's questions over the scheduled files, in SQL that Athena and DuckDB both run. `day` is the day
 * of sealing, which is never before an event was received: narrowing it is what keeps a scan small.
 */
export const eventsTable = "events";

// A session that was recorded from both its transcript and its telemetry counts once, from the transcript.
const totalled = {
  tool_calls: "CASE WHEN type = 'tool.call' THEN 1 ELSE 0 END",
  errors: "CASE WHEN type = 'error.occurred' THEN 1 ELSE 0 END",
  input_tokens: "input_tokens",
  output_tokens: "output_tokens",
};

const decisions = `
SELECT d.timestamp_ms, d.project, d.session_id, r.tool, d.decision, d.verified,
  CASE WHEN d.verified THEN d.actor ELSE d.decided_by END AS decided_by, r.data AS request
FROM ${eventsTable} d
LEFT JOIN ${eventsTable} r ON r.session_id = d.session_id AND r.id = d.approval_id
WHERE d.type = 'tool.approval.resolved'`;

export const savedQueries = {
  totals: {
    description: "Sessions, events, calls, errors and tokens by project",
    sql: `
WITH per_session AS (
  SELECT project, count(*) AS events,
${Object.entries(totalled)
  .map(
    ([name, counted]) =>
      `    coalesce(nullif(sum(CASE WHEN channel = 'main' THEN ${counted} ELSE 0 END), 0), sum(${counted})) AS ${name}`,
  )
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
    sql: `${decisions}\nORDER BY d.timestamp_ms`,
  },
  denials: {
    description: "What was denied, and by whom",
    sql: `${decisions} AND d.decision = 'denied'\nORDER BY d.timestamp_ms`,
  },
  files: {
    description: "Files that a successful writing call changed",
    sql: `
SELECT c.project, written.path, count(*) AS changes, count(DISTINCT c.session_id) AS sessions
FROM ${eventsTable} c
CROSS JOIN UNNEST(c.written_paths) AS written (path)
WHERE c.type = 'tool.call' AND EXISTS (
  SELECT 1 FROM ${eventsTable} r
  WHERE r.session_id = c.session_id AND r.tool_call_id = c.id AND r.type = 'tool.result' AND r.status = 'success'
)
GROUP BY c.project, written.path ORDER BY changes DESC, written.path`,
  },
};
