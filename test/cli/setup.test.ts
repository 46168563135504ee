import { spawnSync } from "node:child_process";
import { cp, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { parse } from "yaml";
import { commandPath, runCommand } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";

let cwd = "";
beforeEach(async () => {
  cwd = await temporaryFolder();
});
afterEach(() => removeFolder(cwd));

const setup = (line) =>
  runCommand(["setup", ...line.split(" ")], { cwd, env: { TRAJECTORY_KEY: "secret-key" } });
const read = (path) => readFile(join(cwd, path), "utf8");
async function save(path, content) {
  await mkdir(dirname(join(cwd, path)), { recursive: true });
  await writeFile(join(cwd, path), content);
}

test("the hook runs as printed with no PATH, from npx's cache too, and denies once that is cleared", async () => {
  const installed = join(cwd, "it's $HOME/_npx/cli");
  await cp(dirname(commandPath), installed, { recursive: true });
  const args = [join(installed, "trajectory.js"), "setup", "codex", "--guard", "--wait", "2m"];
  const printed = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect(printed.stderr).toContain("npx's cache");
  const [{ command, timeout }] = JSON.parse(printed.stdout).hooks.PreToolUse[0].hooks;
  expect(timeout).toBe(180);
  const hook = () =>
    spawnSync("/bin/sh", ["-c", command], { env: { PATH: "" }, input: "[]", encoding: "utf8" });
  expect(hook()).toMatchObject({ status: 2, stderr: expect.stringContaining("not a JSON object") });
  await rm(installed, { recursive: true });
  expect(hook().status).toBe(2);
});

test("--write keeps what is there, replaces its own earlier hooks, and does nothing the second time", async () => {
  const path = ".claude/settings.json";
  const theirs = { type: "command", command: "./lint.sh" };
  const old = { type: "command", command: "trajectory hook --url http://old" };
  const hooks = { PreToolUse: [{ matcher: "Edit", hooks: [theirs] }], Stop: [{ hooks: [old, theirs] }] };
  await save(path, `\ufeff${JSON.stringify({ model: "模型", hooks }, null, 4).replaceAll("\n", "\r\n")}`);
  await setup("claude-code --guard --fail-open --write");
  expect(await setup("claude-code --guard --write")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Wrote/),
  });
  const text = await read(path);
  expect(text).toMatch(/^\{\r\n {4}"model": "模型",\r\n/);
  expect(text).not.toMatch(/secret-key|http:\/\/old|fail-open|[^\r]\n/);
  const ours = (name, more) => ({
    hooks: [{ command: expect.stringContaining(`${commandPath} ${name} `), ...more }],
  });
  expect(JSON.parse(text).hooks).toMatchObject({
    PreToolUse: [hooks.PreToolUse[0], ours("guard", { timeout: 360, onFailure: "block" })],
    Stop: [{ hooks: [theirs] }, ours("hook")],
  });
  expect((await setup("claude-code --guard --write")).stdout).toContain("is up to date");
  expect(await read(path)).toBe(text);
});

test("--write keeps the harness's other patches, comments and tags", async () => {
  const path = ".dsh/cordis.patch.yml";
  const theirs = "# Ours\n- id: tools\n  config:\n    mode: !!js process.env.MODE\n";
  // The parser does not take a lone CR for a line break, so the comment would swallow all the rest.
  await save(path, theirs.replaceAll("\n", "\r"));
  await setup("dsh --plugin --write");
  await setup("dsh --guard --write");
  const text = await read(path);
  expect(text.slice(0, theirs.length)).toBe(theirs);
  expect(parse(text.slice(theirs.length))).toMatchObject([
    { insert: [{ id: "trajectory", config: { guard: true } }] },
  ]);
});

test("--write for the harness keeps the guard unless it is set up anew", async () => {
  const config = async () => parse(await read(".dsh/cordis.patch.yml"))[0].insert[0].config;
  await setup("dsh --guard --fail-open --project web --write");
  await setup("dsh --messages --write");
  const kept = { url: expect.any(String), project: "web", guard: true, messages: true };
  expect(await config()).toEqual({ ...kept, failOpen: true });
  await setup("dsh --guard --write");
  expect(await config()).toEqual(kept);
});

test.each([
  ["codex", ".codex/hooks.json", '{"hooks": {},}'],
  ["codex", ".codex/hooks.json", '{"hooks": {"PreToolUse": {}}}'],
  ["claude-code", ".claude/settings.json", Buffer.from("\ufeff{}", "utf16le")],
  ["dsh", ".dsh/cordis.patch.yml", "id: tools"],
])("--write for %s leaves a %s that it cannot read as it is", async (agent, path, content) => {
  await save(path, content);
  expect(await setup(`${agent} --guard --write`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("left as it is"),
  });
  expect(await readFile(join(cwd, path))).toEqual(Buffer.from(content));
});

test.each([
  "otel --guard",
  "codex --fail-open",
  "codex --guard --include .",
  "claude-code --logs --write",
  "codex --write",
])("setup %s is refused, since part of it could not be done", async (line) =>
  expect(await setup(line)).toMatchObject({ code: 2, stdout: "" }),
);
