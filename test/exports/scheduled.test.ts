import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gunzipSync, inflateRawSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { dayMs, hourMs } from "@trajectory/core";
import { runScheduledExport, Workspace } from "@trajectory/core/exports";
import { createRuntime } from "@trajectory/core/runtime";
import { Athena } from "@trajectory/infra/internal";
import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { afterEach, beforeEach, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { intercept } from "../support/faults.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";
import { edit, march, recordTeam, runExport } from "./team.ts";

let server: TestServer;
let clock: ReturnType<typeof movableClock>;
beforeEach(async () => {
  clock = movableClock();
  server = await startTestServer({ clock });
});
afterEach(() => server.close());

async function scheduledFiles() {
  const files = new Map<string, Buffer>();
  for (const { path, url } of await server.api.all("/v1/exports/scheduled", "files")) {
    files.set(path, Buffer.from(await (await fetch(new URL(url, server.url))).arrayBuffer()));
  }
  return files;
}

const eventsIn = (file: Buffer) =>
  gunzipSync(file)
    .toString()
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const messagesIn = (files: Map<string, Buffer>) =>
  [...files.values()].map((file) =>
    eventsIn(file)
      .filter(({ type }) => type === "user.message")
      .map(({ id }) => id),
  );

it("has each event in exactly one file, however often it runs and however late the event", async () => {
  const { api } = server;
  await api.append("s", messages("e", 2));
  await server.stream.settled();
  await Promise.all([1, 2].map(() => server.worker.runScheduled("export", clock.now() + hourMs)));
  await api.runJob("export");
  const first = await scheduledFiles();

  clock.advance(dayMs);
  await api.append("s", { ...message("late"), timestamp: clock.now() - 2 * dayMs });
  await api.post("/v1/sessions/s/fork", { afterEvent: "late" });
  expect((await api.runJob("export")).body).toEqual({ files: 1, events: 2, complete: true });
  const all = await scheduledFiles();
  expect(messagesIn(all)).toEqual([["e1", "e2"], ["late"]]);
  for (const [path, bytes] of first) expect(all.get(path)).toEqual(bytes);
  expect([...all.keys()].at(-1)).toContain(`day=${new Date(clock.now()).toISOString().slice(0, 10)}/`);
});

it("is taken up again by the lifecycle schedule, once a run that left a file unwritten must have ended", async () => {
  const { api, runtime, queue, worker } = server;
  await api.append("s", messages("e", 2));
  await server.stream.settled();
  const failing = intercept(runtime.backends, (call, perform) =>
    call.store === "exports" ? Promise.reject(new Error("killed")) : perform(),
  );
  const context = { actor: "local", deadline: clock.now() + hourMs };
  await expect(runScheduledExport(createRuntime(failing, runtime.config), context)).rejects.toThrow("killed");

  const filesAfter = async (ms) => {
    clock.advance(ms);
    await worker.runScheduled("lifecycle", clock.now() + hourMs);
    await queue.idle();
    return messagesIn(await scheduledFiles());
  };
  expect(await filesAfter(0)).toEqual([]);
  expect(await filesAfter(hourMs / 2)).toEqual([["e1", "e2"]]);
});

it("writes a large file as a single gzip member", async () => {
  await server.api.append(
    "s",
    messages("e", 4).map(({ id }) => message(id, id.repeat(150_000))),
  );
  await server.api.runJob("export");
  const [file] = (await scheduledFiles()).values();
  expect(inflateRawSync(file.subarray(10)).toString()).toBe(gunzipSync(file).toString());
  expect(eventsIn(file)).toHaveLength(5);
});

it("is not held up, nor is a report, by params whose text nests deeper than an event may", async () => {
  const params = `{"command":${"[".repeat(20_000)}${"]".repeat(20_000)}}`;
  await server.api.append("s", { id: "deep", type: "tool.call", data: { tool: "bash", params } });
  expect((await server.api.runJob("export")).body).toEqual({ files: 1, events: 2, complete: true });
  expect((await server.api.get("/v1/sessions/s/report")).body.effect_unknown).toMatchObject([{ id: "deep" }]);
});

it("loses a purged session's lines, and exports that held it are withdrawn", async () => {
  const { api } = server;
  await api.post("/v1/sessions/doomed/events?project=a", message("secret"));
  await api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
  await api.post("/v1/sessions/kept/events?project=a", message("kept"));
  await api.runJob("export");
  const before = [];
  for (const request of [{ format: "csv" }, { format: "bundle" }, { format: "csv", q: "kept" }])
    before.push((await runExport(server, request)).view);
  // As an attempt leaves it that reads the session and dies.
  const workspace = new Workspace(server.runtime.backends, before[2].id);
  await workspace.storeChunk(Buffer.from("secret"));

  await api.finish(await api.post("/v1/clean", { sessions: [{ id: "doomed", seq: 2 }] }));
  const after = [
    (await runExport(server, { format: "json" })).view,
    (await runExport(server, { format: "bundle" })).view,
  ];
  clock.advance(2 * hourMs);
  await api.runJob("lifecycle");

  expect(messagesIn(await scheduledFiles())).toEqual([["kept"]]);
  const views = await Promise.all(
    [...before, ...after].map(async ({ id }) => (await api.get(`/v1/exports/${id}`)).body),
  );
  expect(views.map(({ status, problem }) => problem?.code ?? status)).toEqual([
    "export_withdrawn",
    "export_withdrawn",
    "succeeded",
    "succeeded",
    "succeeded",
  ]);
  for (const { key, bytes } of (await workspace.load("index")).files)
    expect(await server.runtime.backends.exports.get(key)).toHaveLength(bytes);
  for await (const { key } of server.runtime.backends.exports.list("jobs/")) {
    expect((await server.runtime.backends.exports.get(key)).toString(), key).not.toContain("secret");
  }
});

/** Exports, and has DuckDB answer the stack's saved queries over the Glue table's columns. */
async function savedAnswers() {
  await server.api.runJob("export");
  const folder = join(server.data, "downloaded");
  for (const [path, bytes] of await scheduledFiles()) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), bytes);
  }

  const stack = new Stack(new App(), "Team");
  new Athena(stack, "Athena", {
    bucket: Bucket.fromBucketName(stack, "Exports", "exports"),
    config: server.runtime.config,
  });
  const template = Template.fromStack(stack);
  template.hasResourceProperties("AWS::Athena::WorkGroup", {
    WorkGroupConfiguration: { BytesScannedCutoffPerQuery: 1e10, EnforceWorkGroupConfiguration: true },
  });
  const propertiesOf = (type: string) =>
    Object.values(template.findResources(type)).map(({ Properties }) => Properties);
  const [{ TableInput: table }] = propertiesOf("AWS::Glue::Table");
  const columns = table.StorageDescriptor.Columns.map(
    ({ Name, Type }) => `'${Name}': '${Type === "array<string>" ? "string[]" : Type}'`,
  );
  const files = `${table.Parameters["storage.location.template"].replace("s3://exports", folder).replace(/\$\{day\}/, "*")}*.gz`;

  const duckdb = await (
    await DuckDBInstance.create(":memory:", {
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
    })
  ).connect();
  await duckdb.run(
    `CREATE VIEW ${table.Name} AS SELECT * FROM read_json('${files}', format = 'newline_delimited', hive_partitioning = true, columns = {${columns}})`,
  );
  const answers: Record<string, Record<string, unknown>[]> = {};
  for (const { Name, QueryString } of propertiesOf("AWS::Athena::NamedQuery"))
    answers[Name] = (await duckdb.runAndReadAll(QueryString)).getRowObjectsJson();
  const guide = await readFile(join(import.meta.dirname, "../../docs/guides/search-and-cost.md"), "utf8");
  answers.search = (await duckdb.runAndReadAll(/```sql(.*?)```/s.exec(guide)[1])).getRowObjectsJson();
  duckdb.closeSync();
  return answers;
}

async function expectReportCounts(answers) {
  const { counts } = (await runExport(server, { format: "markdown" })).view;
  const sum = (rows, name: string) => rows.reduce((total, row) => total + Number(row[name]), 0);
  for (const name of ["sessions", "events", "tool_calls", "errors", "input_tokens", "output_tokens"])
    expect(sum(answers.totals, name), name).toBe(counts[name]);
  expect([answers.approvals.length, answers.denials.length, sum(answers.files, "changes")]).toEqual([
    counts.approvals,
    counts.approvals_denied,
    counts.file_changes,
  ]);
}

it("is read by DuckDB, with the Glue table's columns and the saved queries, to the report's totals", async () => {
  await recordTeam(server);
  const [read, readResult] = edit("read", "only-read.md", march(4));
  await server.api.append("web-1", [
    { ...read, data: { tool: "Read", params: { file_path: "only-read.md" } } },
    readResult,
    { id: "refused", type: "agent.message", data: { content: "Permission denied" } },
  ]);
  const answers = await savedAnswers();
  await expectReportCounts(answers);
  expect(answers.search).toMatchObject([{ session_id: "web-1", id: "refused" }]);
  expect(answers.denials).toMatchObject([{ decided_by: "ana", tool: "file_edit", verified: false }]);
});

it("has saved queries that count a rule's denial once, and name the rule", async () => {
  const { api, runtime } = server;
  runtime.config.rules = [{ name: "no-rm", match: { command: "rm " }, action: "deny" }];
  const call = { callId: "c", tool: "Bash", params: { command: "rm x" } };
  for (const id of ["logged", "unlogged"]) await api.post(`/v1/sessions/${id}/guard`, call);
  await api.append("logged", [
    { id: "call", type: "tool.call", data: call },
    { id: "ask", type: "tool.approval.requested", data: call },
    { type: "tool.approval.resolved", data: { approvalId: "ask", decision: "denied", source: "rule" } },
  ]);
  const answers = await savedAnswers();
  await expectReportCounts(answers);
  const denial = { decided_by: "rule:no-rm", rule: "no-rm", verified: true };
  expect(answers.denials).toMatchObject([denial, denial]);
});

it("has saved queries that count once what both a transcript and telemetry tell", async () => {
  const account = (channel: string) => {
    const event = (id: string, type: string, data: object) => ({
      id: `${channel}:${id}`,
      type,
      data: { ...data, channel },
    });
    return {
      write: (id: string, file_path?: string, status?: string, callId = id) => [
        event(id, "tool.call", { tool: "Write", params: { file_path }, callId }),
        ...(status ? [event(`${id}-done`, "tool.result", { toolCallId: `${channel}:${id}`, status })] : []),
      ],
      decide: (callId: string, decision: string, decidedBy?: string) => [
        event(`${callId}-ask`, "tool.approval.requested", { tool: "Write", callId }),
        event(`${callId}-decided`, "tool.approval.resolved", {
          approvalId: `${channel}:${callId}-ask`,
          decision,
          decidedBy,
        }),
      ],
      fail: (id: string, usage?: object) => event(id, "error.occurred", { message: "overloaded", usage }),
    };
  };
  const [main, logs] = [account("main"), account("logs")];
  const transcript = [
    ...main.write("both", "both.md", "success"),
    ...main.write("cut", "result-in-logs.md"),
    ...main.write("denied", ".env", "error"),
    ...main.decide("denied", "denied"),
    ...main.write("disputed", "disputed.md", "error"),
    ...main.decide("disputed", "denied"),
    ...main.write("first", "reused.md", "success", "reused"),
    ...main.write("second", "reused.md", "error", "reused"),
    ...main.write("third", "reused.md", "success", "reused"),
    main.fail("e1", { input_tokens: 9 }),
  ];
  const telemetry = [
    ...logs.write("both", "/app/both.md", "success"),
    ...logs.write("cut", undefined, "success"),
    ...logs.write("own", "only-in-logs.md", "success"),
    ...logs.decide("denied", "denied", "ana"),
    ...logs.decide("disputed", "allowed", "bo"),
    logs.fail("e1", { input_tokens: 20, output_tokens: 5 }),
    logs.fail("e2"),
  ];
  await server.api.append("transcript-first", [...transcript, ...telemetry]);
  await server.api.append("logs-first", [...telemetry, ...transcript]);
  await server.api.append("transcript-alone", transcript);
  await server.api.append("logs-alone", telemetry);

  const answers = await savedAnswers();
  const deciders = answers.denials.filter(({ session_id }) => session_id === "logs-first");
  expect.soft(deciders.map(({ decided_by }) => decided_by).sort()).toEqual(["ana", null]);
  expect.soft(answers.totals).toMatchObject([{ errors: "7", input_tokens: "47", output_tokens: "5" }]);
  expect.soft(Object.fromEntries(answers.files.map(({ path, changes }) => [path, Number(changes)]))).toEqual({
    "both.md": 3,
    "/app/both.md": 1,
    "result-in-logs.md": 2,
    "only-in-logs.md": 3,
    "reused.md": 6,
  });
  await expectReportCounts(answers);
});

it("has a saved query that lists the files which nested calls changed", async () => {
  const custom = (name: string, file_path: string, status: string) => ({
    type: "custom",
    data: { name, tool: "write", params: { file_path }, status, callId: file_path },
  });
  await server.api.append("s", [
    custom("nested_call", "nested.md", "success"),
    custom("nested_call", "failed.md", "error"),
    custom("note", "no-call.md", "success"),
    { type: "tool.call", data: { tool: "write", params: { path: "no-result.md" }, status: "success" } },
  ]);
  const answers = await savedAnswers();
  expect(answers.files).toMatchObject([{ path: "nested.md", changes: "1" }]);
  await expectReportCounts(answers);
});

it("has saved queries that read synonyms, stated files and corrections as the report does", async () => {
  const event = (id: string, type: string, data: object) => ({ id, type, data });
  const write = (id: string, result: object) => [
    event(id, "tool.call", { tool: "write_file", params: { path: id } }),
    event(`${id}-done`, "tool.result", { toolCallId: id, ...result }),
  ];
  const usage = { prompt_tokens: 9, completion_tokens: 1 };
  await server.api.append("s", [
    ...write("spelled", { status: " OK", usage }),
    ...write("guessed", { status: "success", files: ["stated"] }),
    ...write("rejected", { status: "not_run" }),
    ...write("blocked", { status: "success" }),
    event("o", "custom", { name: "outcome", toolCallId: "blocked", status: "error", was: "success" }),
    event("no", "tool.approval.resolved", { decision: "Rejected" }),
    ...write("copied", { status: "success" }),
    event("x", "custom", { name: "retraction", eventId: "copied", was: { type: "tool.call" } }),
  ]);
  const answers = await savedAnswers();
  expect(answers.files.map(({ path }) => path)).toEqual(["spelled", "stated"]);
  expect(answers.totals).toMatchObject([{ tool_calls: "4", input_tokens: "9" }]);
  await expectReportCounts(answers);
});
