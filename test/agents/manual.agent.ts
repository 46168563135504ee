/** Follows the README and each guide as a reader would. `manual-page.ts` says how a page is written. */
import { execFileSync } from "node:child_process";
import { cp, mkdir, mkdtemp, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { claudeLog, jsonl } from "../capture/logs.ts";
import { commandPath } from "../support/command.ts";
import { printsAsShown, readPage, type Step } from "./manual-page.ts";
import { demandIsolation, modulesFolder } from "./scene.ts";
import { type ModelRequest, type Reply, startModel } from "./scripted-model.ts";
import { openShell } from "./shell.ts";

demandIsolation();
const root = join(import.meta.dirname, "../..");
const guides = (await readdir(join(root, "docs/guides"))).map((name) => `docs/guides/${name}`);

/** These need the network, or are the tests. `.ci/run` and test/package run them, and `givens` runs `npm start`. */
const runElsewhere = [
  "npm ci && npm start",
  "npm test",
  "npm install --global .",
  "npm install --global ./dsh-trajectory-0.2.0.tgz",
];

/** What a page takes its reader to have already. */
const givens = {
  async "README.md"({ folder, shell }) {
    for (const name of ["package.json", ".gitignore", "dsh.config.yaml"])
      await cp(join(root, name), join(folder, name));
    await cp(join(root, "dist"), join(folder, "dist"), { recursive: true });
    await symlink(join(root, "node_modules"), join(folder, "node_modules"));
    await shell.run("git add --all");
    const start = { command: "npm start &", shown: "…\nTrajectory is listening on http://127.0.0.1:3080\n…" };
    await follow([start, { command: "kill %1; wait", shown: "…" }], shell);
  },
  async "docs/guides/agents.md"({ home }) {
    await mkdir(join(home, ".claude/projects/app"), { recursive: true });
    await writeFile(join(home, ".claude/projects/app/claude-1.jsonl"), jsonl(claudeLog()));
  },
  async "docs/guides/upgrade.md"({ folder }) {
    await mkdir(join(folder, ".trajectory"));
    const released = join(root, "test/compatibility/fixtures/0.1.0/data.tar.gz");
    execFileSync("tar", ["-xzf", released, "-C", join(folder, ".trajectory")]);
  },
};

/** The model does what a prompt such as "Run: ls" or "Write a.txt" says, with the tools of the agent that asks. */
function obey({ messages, tools }: ModelRequest): Reply {
  const last = messages.at(-1);
  const prompt = messages.findLast(({ role, text }) => role === "user" && /^(?:Run:|Write) /.test(text));
  if (tools.length === 0 || !prompt || last.role === "result") return { text: "Done." };
  const call = (name, input) => ({ calls: [{ id: `call_${messages.length}`, name, input }] });
  const [, command, path] = /^Run: (.*)|^Write (\S+)/.exec(prompt.text);
  if (tools.includes("write_file")) return call("write_file", { path, content: "Hello" });
  if (tools.includes("bash")) return call("bash", { command, description: "As asked" });
  if (command) return call("exec_command", { cmd: command });
  return call("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+Hello\n*** End Patch`);
}

/** A new home folder with Trajectory and the agents installed, and a shell in a new git repository. */
async function newMachine() {
  const home = await mkdtemp(join(tmpdir(), "reader-"));
  const [folder, prefix] = [join(home, "app"), join(home, ".npm-global")];
  const installed = join(prefix, "lib/node_modules/dsh-trajectory");
  for (const path of [folder, join(prefix, "bin"), join(home, ".codex")])
    await mkdir(path, { recursive: true });
  await symlink(commandPath, join(prefix, "bin/trajectory"));
  const filter = (path: string) => basename(path) !== "node_modules";
  await cp(join(root, "examples"), join(installed, "examples"), { recursive: true, filter });

  const model = await startModel(obey);
  onTestFinished(model.close);
  // Nobody is there to trust the folder and the hook, as the pages tell the reader to.
  await writeFile(
    join(home, ".codex/config.toml"),
    `model = "gpt-5.5"
     model_provider = "scripted"
     check_for_update_on_startup = false
     analytics.enabled = false
     projects."${folder}".trust_level = "trusted"
     projects."${home}/tour".trust_level = "trusted"
     model_providers.scripted = { name = "scripted", base_url = "${model.url}", wire_api = "responses", env_key = "OPENAI_API_KEY" }`,
  );
  const codex = `#!/bin/bash\nexec ${modulesFolder}/.bin/codex "$1" --dangerously-bypass-hook-trust "\${@:2}"\n`;
  await writeFile(join(prefix, "bin/codex"), codex, { mode: 0o755 });

  const shell = openShell(folder, {
    HOME: home,
    PATH: `${prefix}/bin:${modulesFolder}/.bin:${process.env.PATH}`,
    LANG: "C.UTF-8",
    NODE_COMPILE_CACHE: join(tmpdir(), "compile-cache"),
    npm_config_prefix: prefix,
    npm_config_update_notifier: "false",
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: "dummy",
    DEEPSEEK_BASE_URL: model.url,
    DEEPSEEK_API_KEY: "dummy",
    DSH_TELEMETRY_DISABLED: "1",
    DO_NOT_TRACK: "1",
    AWS_EC2_METADATA_DISABLED: "true",
  });
  onTestFinished(shell.close);
  // There is no network here, so an example's `npm ci` takes what `./install` got with that same command.
  await shell.run(`npm() {
    if [[ $1 == ci ]]; then ln -s "${root}/examples/\${PWD##*/}/node_modules"; else command npm "$@"; fi
  }; git init -q`);
  return { home, folder, shell };
}

const patience = { timeout: 60_000, interval: 100 };
const inBackground = (step?: Step) => step?.command.endsWith("&");

/**
 * A command must succeed, unless the next is `echo $?`. One that ends in `&` is given time to print what the page
 * shows. If the page shows nothing, the next command is repeated until it does, as by someone who waits for it.
 */
async function follow(steps: Step[], shell: ReturnType<typeof openShell>) {
  for (const [index, step] of steps.entries()) {
    const [before, next] = [steps[index - 1], steps[index + 1]];
    const check = ({ status, printed }) => {
      const told = `$ ${step.command}\n${printed()}\nThe page shows:\n${step.shown}\n`;
      expect(printsAsShown(printed(), step.shown), told).toBe(true);
      if (next?.command !== "echo $?") expect(status, told).toBe(0);
    };
    if (inBackground(step)) {
      const job = await shell.run(step.command);
      if (step.shown) await vi.waitFor(() => check(job), patience);
    } else if (inBackground(before) && !before.shown)
      await vi.waitFor(async () => check(await shell.run(step.command)), patience);
    else check(await shell.run(step.command));
  }
}

const serve = { command: "trajectory serve &", shown: "Trajectory is listening on …\n…" };

// The pages share port 3080, and so run one after another.
test.each(["README.md", ...guides])("%s works as printed", async (page) => {
  const { steps, notRun } = readPage(await readFile(join(root, page), "utf8"));
  expect(notRun.filter((command) => !runElsewhere.includes(command))).toEqual([]);
  if (steps.length === 0) return;
  const machine = await newMachine();
  await givens[page]?.(machine);
  const serves = steps.some(({ command }) => command.startsWith("trajectory serve"));
  await follow(serves ? steps : [serve, ...steps], machine.shell);
  // The README's reader starts in a checkout.
  const untracked = ["ls-files", "--others", "--exclude-standard"];
  if (page === "README.md")
    expect(execFileSync("git", untracked, { cwd: machine.folder }).toString()).toBe("");
});

describe("reading a page", () => {
  test.each(["sh", "bash", "console", ""])("a block of %j that is not run needs a mark", (language) => {
    const block = (first) => readPage(`~~~${language}\n${first}\nls\n~~~`).notRun;
    expect(block("# Lists files")).toEqual(["ls"]);
    expect(block("# Needs AWS")).toEqual([]);
  });

  test.each([
    ["a 1.5 b\n", "a … b", true],
    ["a\nb\nc\n", "a\n…", true],
    ["a\nb\n", "a…", false],
    ["a\nb\n", "a", false],
    ["1x5\n", "1.5", false],
    ["a warning\n", "", false],
  ])("%j is shown by %j: %s", (printed, shown, matches) => {
    expect(printsAsShown(printed, shown)).toBe(matches);
  });
});
