/**
 * Checks the built command against a folder of recorded logs: `tsx scripts/corpus.ts FOLDER`.
 * FOLDER/EXPECTED.tsv names each file and the counts that its report must have, or NA.
 * FOLDER/events.jsonl, if there is one, holds events in Trajectory's own shape.
 * FOLDER/RIGHT.tsv names subfolders instead, each with what the reports of its sessions must add up to, as JSON.
 */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Imported } from "@trajectory/cli/capture";
import { messageOf } from "@trajectory/core";
import type { Head, ReadEvent } from "@trajectory/core/events";
import { parse } from "csv-parse/sync";
import { runCommand, spawnServer } from "../test/support/command.ts";

const reportFields = {
  tool_calls: "tool_calls",
  tool_results: "tool_results",
  failed_tool_results: "tool_failures",
  human_messages: "user_messages",
  input_tokens_incl_cache: "input_tokens",
  cache_read_tokens: "cache_read_tokens",
  output_tokens: "output_tokens",
};

/**
 * The cost of one recorded session of each agent, in millionths of a dollar. The tokens were added up from the file
 * apart from the importers, and the rates are the price table's for that model and day.
 */
const costs: Record<string, number> = {
  // claude-opus-4-6: fresh input, cache reads, cache writes for an hour, and output.
  "claude-code/denial-and-interrupt.jsonl": 19 * 5 + 108_816 * 0.5 + 15_274 * 10 + 310 * 25,
  // gpt-5.4: over a million tokens in all, but no request reaches the tier at 272,000.
  "codex/long-tools.jsonl": 95_367 * 2.5 + 998_656 * 0.25 + 7945 * 15,
  // deepseek-v4-flash, at noon UTC in July 2026.
  "dsh/v4-approval-rejected.jsonl": (1509 + 69) * 0.14 + 1664 * 0.0028 + (198 + 45) * 0.28,
  // gpt-4o.
  "atif/harbor_terminus2_continuation.json": (682 + 750 + 820) * 2.5 + (60 + 50 + 50) * 10,
  // gpt-3.5-turbo.
  "otlp/openinference-langchain-rag.json": 629 * 0.5 + 19 * 1.5,
};

const [folder] = process.argv.slice(2).map((path) => resolve(path));
if (!folder || !["EXPECTED.tsv", "RIGHT.tsv"].some((name) => existsSync(join(folder, name)))) {
  console.error(
    "Usage: tsx scripts/corpus.ts FOLDER, where FOLDER holds logs and their EXPECTED.tsv or RIGHT.tsv",
  );
  process.exit(2);
}

const data = await mkdtemp(join(tmpdir(), "trajectory-corpus-"));
let server = await spawnServer({ data });

async function trajectory(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runCommand([...args, "--url", server.url]);
  assert.ok(code === 0, `trajectory ${args[0]} failed: ${stderr.trim()}`);
  return stdout;
}

/** Imports a file twice, and returns how many events it added to the session. */
async function importOnce(path: string, session: string): Promise<number> {
  const run = async (): Promise<Imported[]> =>
    JSON.parse(await trajectory("import", path, "--session", session, "--json"));
  const [first] = await run();
  assert.ok(first && first.added > 0, "nothing was added");
  for (const { added } of await run()) assert.equal(added, 0, "a second import added events");
  return first.added;
}

async function checkCounts(path: string, session: string, row: Record<string, string>): Promise<void> {
  await importOnce(path, session);
  const report: Record<string, unknown> = JSON.parse(
    await trajectory("session", "report", session, "--json"),
  );
  const wrong = Object.entries(reportFields)
    .filter(([column, field]) => row[column] !== "NA" && report[field] !== Number(row[column]))
    .map(([column, field]) => `${field} is ${report[field]}, not ${row[column]}`);
  const cost = costs[row.file ?? ""];
  if (
    cost !== undefined &&
    (Math.abs(Number(report.cost_usd) * 1e6 - cost) > 0.01 || report.unpriced_tokens !== 0)
  )
    wrong.push(
      `cost_usd is ${report.cost_usd} with ${report.unpriced_tokens} unpriced tokens, not ${cost / 1e6}`,
    );
  assert.ok(wrong.length === 0, wrong.join("; "));
}

async function checkSums(path: string, right: Record<string, number | string[]>): Promise<void> {
  const run = async (): Promise<Imported[]> => JSON.parse(await trajectory("import", path, "--json"));
  const sessions = new Set((await run()).flatMap(({ sessionId }) => sessionId ?? []));
  for (const { added } of await run()) assert.equal(added, 0, "a second import added events");
  const reports: Record<string, number | string[]>[] = [];
  for (const session of sessions)
    reports.push(JSON.parse(await trajectory("session", "report", session, "--json")));
  for (const [field, value] of Object.entries(right)) {
    const parts = reports.flatMap<number | string>((report) => report[field] ?? []);
    const sum = Array.isArray(value)
      ? [...new Set(parts)].sort()
      : parts.reduce((a: number, b) => a + Number(b), 0);
    assert.deepEqual(
      sum,
      Array.isArray(value) ? value.toSorted() : value,
      `${field} is ${JSON.stringify(sum)}, not ${JSON.stringify(value)}`,
    );
  }
}

/** The rows of a table, or none if there is no such file. */
async function readTable(path: string): Promise<Record<string, string>[]> {
  if (!existsSync(path)) return [];
  const options = {
    delimiter: "\t",
    quote: false,
    bom: true,
    relax_column_count: true,
    skip_empty_lines: true,
  };
  const rows = parse<Record<string, string>>(await readFile(path), { ...options, columns: true });
  assert.ok(rows.length > 0, `${path} names nothing to check`);
  return rows;
}

async function checkOwnEvents(path: string): Promise<void> {
  const linesOf = (text: string): string[] => text.split("\n").filter(Boolean);
  const sent = linesOf(await readFile(path, "utf8")).map((line): ReadEvent => JSON.parse(line));
  assert.equal(await importOnce(path, "own"), sent.length);

  await server.kill();
  server = await spawnServer({ data });
  const exported = (format: string): Promise<string> =>
    trajectory("session", "export", "own", "--format", format);
  const stored: ReadEvent[] = JSON.parse(await exported("json"));
  const content = ({ id, type, timestamp, data }: ReadEvent): unknown => ({ id, type, timestamp, data });
  assert.deepEqual(stored.slice(-sent.length).map(content), sent.map(content));

  const [again]: Imported[] = JSON.parse(await trajectory("import", path, "--session", "own", "--json"));
  assert.equal(again?.duplicates, sent.length, "the restarted server did not know every event");

  const sha256 = (bytes: Buffer | string): Buffer => createHash("sha256").update(bytes).digest();
  const records = linesOf(await exported("jsonl"));
  const hash = records.reduce(
    (chain: Buffer, record) => sha256(Buffer.concat([chain, sha256(record)])),
    Buffer.alloc(32),
  );
  const { head } = (await (await fetch(`${server.url}/v1/sessions/own`)).json()) as { head: Head };
  assert.deepEqual(head, { seq: stored.length, hash: hash.toString("hex") });

  const rows = parse<{ id: string }>(await exported("csv"), { bom: true, columns: true });
  assert.deepEqual(
    rows.map(({ id }) => id),
    stored.map(({ id }) => id),
  );
  const markdown = await exported("markdown");
  assert.ok(markdown.startsWith("# Session: own\n"), "the Markdown has no title");
  const messages = stored.filter(({ type }) => type === "user.message");
  assert.equal(markdown.match(/^## \d\d:\d\d - User$/gm)?.length, messages.length);
}

async function check(name: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
    console.log(`ok    ${name}`);
  } catch (error) {
    console.log(`FAIL  ${name}: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}

try {
  const rows = await readTable(join(folder, "EXPECTED.tsv"));
  for (const [index, row] of rows.entries()) {
    const { file = "" } = row;
    await check(file, () => checkCounts(join(folder, file), `sample-${index}`, row));
  }
  for (const { folder: name = "", right = "" } of await readTable(join(folder, "RIGHT.tsv"))) {
    await check(name, () => checkSums(join(folder, name), JSON.parse(right)));
  }
  const own = join(folder, "events.jsonl");
  if (existsSync(own)) await check("events.jsonl", () => checkOwnEvents(own));
} finally {
  await server.stop();
  await rm(data, { recursive: true, force: true });
}
