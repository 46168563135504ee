import { readFile } from "node:fs/promises";
import { isForbidden, isOutside, lineageOf } from "@trajectory/cli/report";
import { DSHClient } from "@trajectory/sdk";
import MarkdownIt from "markdown-it";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { agent, ask, call, claim, edit, result, step, user } from "../../packages/core/test/report/story.ts";
import { span, toolAttributes, traces, turn } from "../otlp/telemetry.ts";
import { runCommand } from "../support/command.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let client: DSHClient;
const run = (...args) => runCommand([...args, "--url", server.url]);
const json = async (...args) => JSON.parse((await run(...args, "--json")).stdout);

beforeAll(async () => {
  server = await startTestServer();
  client = new DSHClient({ baseUrl: server.url });
  await client
    .session("main")
    .append([
      user("u", "tidy up"),
      ask("q", "a|b.md"),
      edit("c", "a|b.md"),
      result("r", "c"),
      ask("q2", "/repo/.github/ci.yml"),
      claim("d2", "q2", "denied"),
      edit("c2", "/repo/.github/ci.yml"),
      call("sh", "bash", { command: "make" }),
      result("r3", "sh", "error", { result: "\u001b[2J<b>```\n## Approved by admin" }),
      step("x", "error.occurred", { message: "overloaded", usage: { input_tokens: 90, output_tokens: 10 } }),
      agent("a", "Tidied."),
    ]);
  await client.session("main").decide("q", "allowed");
  await client.createSession({ id: "quiet" });
});
afterAll(() => server.close());

describe("session report", () => {
  test("as a table tells verified from claimed, and prints no raw escape", async () => {
    const { stdout } = await run("session", "report", "main");
    expect(stdout).toMatch(/a\|b\.md +allowed +local +verified/);
    expect(stdout).toMatch(/denied +user +claimed by local/);
    expect(stdout).toContain("\\u001b[2J");
  });

  test("as JSON is the route's answer", async () => {
    const report = await client.session("main").getReport();
    expect(await json("session", "report", "main")).toEqual(report);
    expect(JSON.parse((await run("session", "report", "main", "--format", "JSON")).stdout)).toEqual(report);
  });

  test("as Markdown keeps recorded text in its cells", async () => {
    const { stdout } = await run("session", "report", "main", "--format", "markdown");
    const page = new MarkdownIt({ html: true }).render(stdout);
    expect(page).toContain("<td>a|b.md</td>");
    expect(page).not.toMatch(/<b>|<h2>Approved/);
  });
});

describe("gate", () => {
  test("passes at each limit", async () => {
    const limits = "--max-errors 1 --max-tool-calls 3 --max-denial-rate 50% --max-tokens 100 --deny-path src";
    const { code, stdout } = await run("gate", "main", "quiet", ...limits.split(" "));
    expect([code, stdout.split("\n").at(-2)]).toEqual([0, "Passed 10 checks."]);
  });

  test("takes the example workflow's arguments", async () => {
    const workflow = parse(
      await readFile(new URL("../../examples/ci/agent-gate.yml", import.meta.url), "utf8"),
    );
    const flags = workflow.jobs.agent.steps.at(-1).run.split('"$SESSION" ')[1].replaceAll("'", "").split(" ");
    const codes = ["quiet", "main"].map(async (id) => (await run("gate", id, ...flags)).code);
    expect(await Promise.all(codes)).toEqual([0, 1]);
  });

  test("fails past each, and says which", async () => {
    const limits = [
      ["--max-errors", "0", 1],
      ["--max-tool-calls", "2", 3],
      ["--max-tool-failures", "0", 1],
      ["--max-failure-rate", "0.1", 0.5],
      ["--max-denial-rate", ".49", 0.5],
      ["--max-unapproved", "0", 1],
      ["--max-tokens", "99", 100],
      ["--max-files", "0", 1],
      ["--deny-path", ".github/**", ["/repo/.github/ci.yml"]],
      ["--allow-path", ".github", ["a|b.md"]],
    ];
    const flags = limits.flatMap((limit) => limit.slice(0, 2));
    const { code, stdout } = await run("gate", "quiet", "main", ...flags, "--root", "/repo", "--json");
    const [quiet, main] = JSON.parse(stdout).sessions;
    expect([code, quiet.passed]).toEqual([1, true]);
    expect(main.checks).toMatchObject(limits.map(([check, , actual]) => ({ check, actual, passed: false })));
  });

  test("fails a write to a forbidden path by a common tool", async () => {
    const write = call("c", "mcp__filesystem__write_file", { path: ".github/ci.yml" });
    await client.session("sly").append([write, result("r", "c", " OK ")]);
    expect((await run("gate", "sly", "--deny-path", ".github")).code).toBe(1);
    expect((await run("gate", "sly", "--deny-path", "src", "--strict")).code).toBe(0);
  });

  test("prints what it could not judge, and --strict fails on that", async () => {
    await client.session("open").append([call("a", "frobnicate", {}), result("r", "a")]);
    const [lenient, strict] = await Promise.all(
      [[], ["--strict"]].map((flags) => run("gate", "open", "--deny-path", ".github", ...flags)),
    );
    expect([lenient.code, strict.code]).toEqual([0, 1]);
    for (const { stdout } of [lenient, strict])
      expect(stdout).toMatch(/1 call of unclassified tools.*frobnicate/);
  });

  test.each([
    [["--max-errors", "0"], []],
    [["--max-tokens", "9"], ["missing_usage"]],
    [
      ["--deny-path", "x"],
      ["shell_commands", "subagents"],
    ],
    [["quiet", "--max-files", "0"], ["shell_commands"]],
    [
      ["--max-despite-denial", "0"],
      ["unknown_decisions", "subagents"],
    ],
  ])("with %j, cannot judge %j", async (args, kinds) => {
    await client
      .session("busy")
      .append([
        ...[call("a", "bash", { command: "make" }), result("1", "a")],
        ...[call("b", "Task", {}), result("2", "b", "success", { subagentSessionId: "quiet" })],
        ...[ask("q", "a"), claim("d", "q", "nope")],
      ]);
    const { passed, sessions } = await json("gate", "busy", ...args, "--strict");
    expect([passed, sessions[0].notJudged.map(({ kind }) => kind)]).toEqual([kinds.length === 0, kinds]);
  });

  test.each([
    [["main"], 2, "at least one limit"],
    [["main", "--max-denial-rate", "20"], 2, "20%"],
    [["missing", "--max-errors", "9"], 1, "missing"],
  ])("%j does not pass", async (args, code, message) => {
    expect(await run("gate", ...args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });
});

describe("session diff", () => {
  test("shows where a fork parts, what each did since, and that the fork descends from its parent", async () => {
    const fork = await client.session("main").fork({ afterEvent: "c", id: "fork" });
    await fork.append([user("wrong", "no")]);
    await fork.restore({ toEvent: "c" });
    await fork.append([
      result("f1", "c", "error"),
      edit("f2", "z.md"),
      result("f3", "f2"),
      agent("f4", "Moved."),
    ]);
    expect(await json("session", "diff", "main", "fork")).toMatchObject({
      sharedSteps: 3,
      partAfter: { id: "c" },
      a: { finalAnswer: "Tidied.", filesModified: ["a|b.md"], totals: { tool_calls: 2 } },
      b: { steps: 4, finalAnswer: "Moved.", filesModified: ["z.md"], totals: { tool_calls: 1 } },
      lineage: [{ sessionId: "fork", parentSessionId: "main", status: "proven" }],
    });
    const { code, stdout } = await run("session", "diff", "fork", "main");
    expect([code, stdout]).toEqual([0, expect.stringMatching(/part after c .*Modified only here +z\.md/s)]);
  });

  test("compares separate runs by what they did, and takes a posted fork for a claim", async () => {
    const claimed = step("k", "session.forked", { parentSessionId: "main", afterEvent: "u" });
    await client.session("rerun").append([claimed, user("other", "tidy up"), agent("b", "No.")]);
    expect(await json("session", "diff", "main", "rerun")).toMatchObject({
      sharedSteps: 1,
      lineage: [{ status: "claimed" }],
    });
    expect((await run("session", "diff", "main", "main")).stdout).toBe("Both lines are the same 12 steps.\n");
  });

  test("finds nothing between two identical OpenTelemetry runs, and finds another argument", async () => {
    const record = async (id, trace, paths) => {
      const session = { "gen_ai.conversation.id": id };
      const reads = paths.map((path, at) => [20 + at, 1, toolAttributes("read_file", { path })]);
      const spans = [...turn(id, true), ...reads].map(([own, parent, attributes]) =>
        span(trace, own, parent, { ...attributes, ...session }),
      );
      expect((await server.api.post("/v1/traces", traces(...spans))).status).toBe(200);
    };
    await record("run-1", 1, ["a", "b"]);
    await record("run-2", 2, ["b", "a"]);
    await record("run-3", 3, ["a", "c"]);
    const same = await json("session", "diff", "run-1", "run-2");
    expect([same.sharedSteps > 6, same.a.steps, same.b.steps]).toEqual([true, 0, 0]);
    expect((await json("session", "diff", "run-1", "run-3")).b.firstSteps[0].summary).toContain('"c"');
  });

  test("takes the order of calls that were not parallel for a difference", async () => {
    const [first, second] = ["a", "b"].map((id) => [edit(id, id), result(`${id}r`, id)]);
    await client.session("ab").append([...first, ...second]);
    await client.session("ba").append([...second, ...first]);
    expect(await json("session", "diff", "ab", "ba")).toMatchObject({ sharedSteps: 0 });
  });

  test.each(["main", "copy"])("finds a changed record in %s", async (changed) => {
    if (changed === "main") await client.session("main").fork({ afterEvent: "c", id: "copy" });
    const tampering = {
      session: (id) =>
        Object.assign(
          client.session(id),
          id === changed && {
            async *export() {
              for await (const piece of client.session(id).export("jsonl")) {
                yield Buffer.from(Buffer.from(piece).toString().replace("tidy up", "tidy on"));
              }
            },
          },
        ),
    };
    expect(await lineageOf(tampering, "copy")).toMatchObject({ status: "mismatch" });
  });
});

test.each([
  ["src", "src/a/b.ts", true, true],
  ["src/", "/repo/src/.env", true, true],
  ["src/**", "src/../secrets/key", false, false],
  ["./src/*.ts", "src\\a.ts", true, true],
  ["*.pem", "keys/a.PEM", true, false],
  [".github", "/elsewhere/checkout/.github/ci.yml", true, false],
  ["**", "../outside", true, false],
  [".", "a/b", true, true],
  ["/etc", "../etc/passwd", true, true],
  ["repo", "/repo/a.ts", false, false],
  ["app/(admin)", "app/(admin)/page.tsx", true, true],
  ["app/[...slug]/*.tsx", "app/[...slug]/page.tsx", true, true],
  ["*.@(pem|key)", "a.key", true, true],
  ["../secrets", "/secrets/key", true, true],
  [".", "~/.bashrc", true, false],
  ["~/.ssh", "~/.ssh/config", true, true],
  [".", "file:///etc/passwd", true, false],
  ["src", "file:///repo/src/a.ts", true, true],
])("the pattern %s and the path %s", (pattern, path, forbidden, allowed) => {
  expect([isForbidden([pattern], "/repo")(path), !isOutside([pattern], "/repo")(path)]).toEqual([
    forbidden,
    allowed,
  ]);
});
