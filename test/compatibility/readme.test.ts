import { exec } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { commandPath } from "../support/command.ts";
import { startTestServer } from "../support/server.ts";

const root = join(import.meta.dirname, "../..");
const readme = await readFile(join(root, "README.md"), "utf8");

it("runs the README's examples, which print what it shows", async () => {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  const blocks = [...readme.matchAll(/```console\n([\s\S]*?)```/g)].map(([, block]) => block);
  const examples = blocks.join("").split(/^\$ /m).slice(1);
  expect(examples).toHaveLength(4);
  for (const example of examples) {
    const [line, ...shown] = example.trimEnd().split("\n");
    const command = line
      .replaceAll("http://127.0.0.1:3080", server.url)
      .replaceAll("npx trajectory", `"${process.execPath}" "${commandPath}"`);
    const { stdout } = await promisify(exec)(command, {
      cwd: server.data,
      env: { PATH: process.env.PATH, TRAJECTORY_URL: server.url },
    });
    const parts = shown
      .join("\n")
      .split("…")
      .map((part) => part.replace(/[^\w\s]/g, "\\$&"));
    expect(stdout.trimEnd(), line).toMatch(new RegExp(`^${parts.join("[^]+")}$`));
  }
});
