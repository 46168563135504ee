import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readConfigFile, resolveConfig } from "@trajectory/core/config";
import { ruleSetOf } from "@trajectory/core/guard";
import { pathMatcher, regexMatcher } from "@trajectory/core/patterns";
import { classifier } from "@trajectory/core/session";
import { afterAll, describe, expect, it } from "vitest";

const classify = classifier();
const setOf = (rules) => ruleSetOf(resolveConfig({ rules }).rules);
const subject = (tool, params, more = {}) => ({
  tool,
  action: classify(tool, params),
  cwd: "/repo",
  ...more,
});
const matches = (action, match, ...call) =>
  setOf([{ name: "r", match, action }]).match(subject(...call)) !== undefined;
const patch = (...paths) =>
  `*** Begin Patch\n${paths.map((path) => `*** Add File: ${path}\n+x\n`).join("")}*** End Patch`;

describe("a command", () => {
  it.each([
    ["Bash", { command: "git push origin --force" }],
    ["exec_command", { cmd: "cd . && git push --force" }],
    ["shell", { command: ["bash", "-lc", "git push --force"] }],
    ["shell", { command: ["git", "push", "--force"] }],
    ["bash", '{"command":"ls\\ngit push \\\\\\n  --force"}'],
    ["run_command", { commands: ["ls", "git push --force"] }],
    ["exec_command", { command: "ls", cmd: "git push --force" }],
    ["Bash", { command: "git push --force", Command: "ls" }],
    ["Bash", { command: "", script: "git push --force" }],
    ["mcp__ssh__run", { command: "ls", script: "git push --force" }],
  ])("is denied in %s %j", (tool, params) => {
    expect(matches("deny", { command: "git push .*--force" }, tool, params)).toBe(true);
    expect(matches("deny", { command: "git pull" }, tool, params)).toBe(false);
  });

  it.each([
    [{ command: "git status" }, true],
    [{ command: "git log -3" }, true],
    [{ commands: ["git status", "git log"] }, true],
    [{ command: "git status && rm x" }, false],
    [{ command: "rm x; git log" }, false],
    [{ command: "git log\nrm x" }, false],
    [{ commands: ["git status", "rm x"] }, false],
    [{ command: "git status", cmd: "rm x" }, false],
    [{ command: "git status", cmd: "git log" }, true],
    [{}, false],
    [{ command: "git log && git push" }, false],
    [{ command: "git log; git push" }, false],
    [{ command: "git log | sh" }, false],
    [{ command: "git log & git push" }, false],
    [{ command: "git log $(git push)" }, false],
    [{ command: 'git log "`git push`"' }, false],
    [{ command: ["bash", "-lc", "git log || git push"] }, false],
    [{ command: 'git log "$(git log; git push)"' }, false],
    [{ command: "git log -1 && git status" }, true],
    [{ command: "git log --grep 'a|b; $(c)' --format=\"%h|%s\" 2>&1" }, true],
  ])("is allowed only whole: %j", (params, allowed) => {
    expect(matches("allow", { command: "git status|git log.*" }, "Bash", params)).toBe(allowed);
  });
});

describe("the commands in a line", () => {
  it.each([
    ["Bash", { command: "cd . && rm -rf *" }],
    ["Bash", { command: "rm  -rf \\\n  *; ls" }],
    ["Bash", { command: "if true; then A=1 sudo /bin/rm -rf *; fi" }],
    ["Bash", { command: `bash -lc "cd a && sh -ec 'rm -rf *'"` }],
    ["Bash", { command: "cat <<E\nit's\nE\nls # it's\nls | (rm -rf *)" }],
    ["Bash", { command: 'echo "a $(rm -rf *) b"' }],
    ["shell", { command: ["rm", "-rf", "*"] }],
    ["shell", { command: ["bash", "-l", "-c", "ls; rm -rf *"] }],
    ["mcp__ssh__run", { host: "a", command: "rm -rf *" }],
  ])("each meet an anchored rule: %s %j", (tool, params) => {
    expect(matches("deny", { command: "^rm -rf \\*$" }, tool, params)).toBe(true);
    expect(matches("deny", { command: "^-rf" }, tool, params)).toBe(false);
  });

  it("are allowed together by a pattern that spells their operator", () => {
    const allowed = (command) => matches("allow", { command: "cd \\S+ && make.*" }, "Bash", { command });
    expect(["cd a && make all", "cd a && make | sh", "cd a && make && rm x"].map(allowed)).toEqual([
      true,
      false,
      false,
    ]);
  });

  it.each([
    ["echo x >.github/ci.yml", true],
    ["cat >> '.github/a b' <<E\nx\nE", true],
    ["cd .github && rm -f ci.yml", true],
    ["sed -i 's/a/b/' .github/ci.yml", true],
    ["echo x | tee .github/ci.yml", true],
    ["git mv a .github/a", true],
    ["cp a /etc/a", true],
    [`mkdir -p a && apply_patch <<'E'\n${patch(".github/ci.yml")}\nE`, true],
    ["ls .github 2>/dev/null >&2", false],
    ["sed -i '/a/d' notes", false],
    ["git commit -m 'rm .github/ci.yml > /a'", false],
    ["cat > notes <<'E'\nrm .github/ci.yml\n<b>/a</b>\nE", false],
  ])("meet a path rule by the files that they plainly change: %j", (command, denied) => {
    expect(matches("deny", { path: [".github/**", "../**"] }, "Bash", { command })).toBe(denied);
  });

  it("are read to the end of a long line, whatever it repeats", () => {
    for (const unit of ["cd a;", '"\\"', "1", "patch;", "<<a ", "sh -c "]) {
      const command = `${unit.repeat(10_000)}; rm x`;
      expect(matches("deny", { command: "rm x" }, "Bash", { command })).toBe(true);
    }
  });
});

describe("a path", () => {
  it.each([
    [".github/**", ".github/workflows/ci.yml", true, true],
    [".github/**", "./src/../.github/ci.yml", true, true],
    [".github/**", "/repo/.github/ci.yml", true, true],
    [".github/**", "../repo/.github/ci.yml", true, true],
    [".github/**", ".github", true, true],
    [".github/**", ".github\\a\nb", true, true],
    [".github/**", ".github/../README.md", false, false],
    [".github/**", ".github-old/ci.yml", false, false],
    [".github/**", ".GitHub/ci.yml", true, false],
    [".github/**", "/other/.github/ci.yml", true, false],
    ["**", "../x", true, false],
    ["../**", "/etc/passwd", true, true],
    ["../**", "x", false, false],
    ["/etc", "../etc/passwd", true, true],
    ["~/.ssh", "~/.ssh/config", true, true],
    ["src/**/*.{ts,js}", "src/a.js", true, true],
    ["src/**/*.{ts,js}", "src/a/b/c.ts", true, true],
    ["src/*.ts", "src/a/b.ts", false, false],
    ["{docs/**,*.md}", "docs/a/b", true, true],
    ["caf\u00e9", "cafe\u0301/menu", true, true],
    ["v[0-9]?", "v1a", true, true],
    ["v[!0-9]", "v1", false, false],
    ["app/(admin)/[user-id]", "app/(admin)/[user-id]/page.tsx", true, true],
  ])("%s against %j", (path, file_path, denied, allowed) => {
    const verdicts = ["deny", "allow"].map((action) => matches(action, { path }, "Write", { file_path }));
    expect(verdicts).toEqual([denied, allowed]);
  });

  it("of a patch is denied if any is, and allowed if all are", () => {
    const both = { command: patch("docs/a", "src/b") };
    expect(matches("deny", { path: "src" }, "apply_patch", both)).toBe(true);
    expect(matches("allow", { path: "src" }, "apply_patch", both)).toBe(false);
    expect(matches("allow", { path: ["src", "docs"] }, "apply_patch", both)).toBe(true);
  });

  it("does not allow the commands that follow a patch", () => {
    const cmd = `apply_patch <<'E'\n${patch("docs/a")}\nE`;
    expect(matches("allow", { path: "docs" }, "exec_command", { cmd })).toBe(true);
    expect(matches("allow", { path: "docs" }, "exec_command", { cmd: `${cmd}\nrm x` })).toBe(false);
  });

  const docs = patch("docs/a");
  it.each([
    ["quotes", `apply_patch '${docs.replace("docs/a", "docs/it'\\''s")}\n'`],
    ["double quotes", `apply_patch "${docs.replace("docs/a", "docs/\\$a")}"`],
    [
      "a here-document that names a variable",
      `cd . && apply_patch <<'E'\n${docs.replace("docs/a", "docs/$a")}\nE\n`,
    ],
    ["an argument of its own", ["apply_patch", docs]],
  ])("is allowed for a patch in %s", (_, cmd) => {
    expect(matches("allow", { path: "docs" }, "shell", { cmd })).toBe(true);
  });

  it.each([
    ["before it", `apply_patch x; touch src/b; echo '${docs}'`],
    ["on its first line", `apply_patch <<'E'; touch src/b\n${docs}\nE`],
    ["after an early end of its document", `apply_patch <<'E'\nE\ntouch src/b\n${docs}\nE`],
    ["that its document expands", `apply_patch <<E\n$(touch src/b)\n${docs}\nE`],
    ["that its quotes expand", `apply_patch "\`touch src/b\`\n${docs}"`],
    ["in the name of its folder", `cd docs/$(make) && apply_patch '${docs}'`],
    ["of one word after it", `apply_patch '${docs}'\nmake`],
  ])("is not allowed for a patch with a command %s", (_, cmd) => {
    expect(matches("allow", { path: "docs" }, "shell", { cmd })).toBe(false);
  });

  it("is denied if a command beside a patch changes it", () => {
    expect(
      matches("deny", { path: "src" }, "Bash", { command: `apply_patch x; rm src/b; echo '${docs}'` }),
    ).toBe(true);
  });
});

it("lets the first rule decide whose conditions all hold", () => {
  const rules = setOf([
    { name: "web", match: { tool: "mcp__*", project: "web" }, action: "allow" },
    { name: "mcp", match: { tool: "MCP__*" }, action: "ask" },
  ]);
  const decide = (tool, project) => rules.match(subject(tool, {}, { project }))?.name;
  expect([decide("mcp__a/b", "web"), decide("mcp__a", "api"), decide("mcp__a"), decide("x", "web")]).toEqual([
    "web",
    "mcp",
    "mcp",
    undefined,
  ]);
});

it.each(["deny", "allow"])(
  "a rule to %s a shell by name meets it in Codex's hook and in its log",
  (action) => {
    for (const tool of ["Bash", "exec_command"]) {
      const met = ["Bash", "exec_command", "shell", "exec", "python"].filter((name) =>
        matches(action, { tool }, name, { command: "ls" }),
      );
      expect(met, tool).toEqual(["Bash", "exec_command", "shell"]);
    }
    expect(matches(action, { tool: "exec_*" }, "Bash", { command: "ls" })).toBe(false);
  },
);

it("has a digest that follows the rules and not their spelling", () => {
  const { digest } = setOf([{ name: "a", match: { path: "x", tool: "y" }, action: "deny" }]);
  expect(setOf([{ action: "deny", match: { tool: ["y"], path: "x" }, name: "a" }]).digest).toBe(digest);
  expect(setOf([{ name: "a", match: { path: "x", tool: "y" }, action: "ask" }]).digest).not.toBe(digest);
});

it("finishes on patterns that would backtrack for years", () => {
  const text = "a".repeat(50_000);
  expect(regexMatcher("(a+)+b")(text)).toBe(false);
  expect(pathMatcher([`${"*a".repeat(20)}b`, `${"**/a/".repeat(20)}b`], { anywhere: true })(text)).toBe(
    false,
  );
});

describe("a bad rule is refused with its line and the cause", () => {
  const folder = mkdtempSync(join(tmpdir(), "rules-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  it.each([
    [
      '{ name: b, match: { command: "(" }, action: deny }',
      /line 4: rules.1.match.command: .*missing closing \)/,
    ],
    ['{ name: b, match: { command: "(?!x)" }, action: deny }', /line 4: .*no lookaround/],
    ['{ name: b, match: { path: "{a" }, action: deny }', /line 4: .*brace/],
    ['{ name: b, match: { path: "!src" }, action: deny }', /line 4: .*negation/],
    ["{ name: b, match: {}, action: deny }", /line 4: .*must name a command/],
    ["{ name: a, match: { tool: x }, action: deny }", /line 4: .*earlier rule is named a/],
    ["{ name: b, match: { tool: x } }", /line 4: rules.1.action/],
    ["name: b\n    action: block\n    match: { tool: x }", /line 5: rules.1.action: .*"deny"/],
    ["name: b\n    action: allow\n    match:\n      tool: x\n      command:", /line 8: .*must be text/],
    ["name: b\n    action: deny\n    match:\n      comand: x", /line 7: unknown key rules.1.match.comand/],
  ])("%j", (rule, message) => {
    const file = join(folder, "c.yaml");
    const text = `rules:\n  - { name: a, match: { tool: x }, action: deny }\n\n  - ${rule}\n`;
    writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
    expect(() => readConfigFile(file)).toThrow(message);
  });
});
