import { spawnSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { removeFolder, temporaryFolder } from "../support/server.ts";

const root = join(import.meta.dirname, "../..");

const program = `
  import { DSHClient, joinOverflow, type SessionEvent } from "dsh-trajectory";
  const client = new DSHClient({ baseUrl: "http://127.0.0.1:3080" });
  const forked = await (await client.getSession("s")).fork({ afterEvent: "e" });
  export const parent: string | null = forked.parentId;
  export const events: SessionEvent[] = joinOverflow(await forked.getTrajectory({ eventType: "tool.call" }));
  export const until: number | undefined = (await forked.getListener())?.until;
  for await (const hit of client.search({ outcome: "no_result" })) hit.excerpt satisfies string;
  // @ts-expect-error: not an outcome
  client.search({ outcome: "exploded" });
  // @ts-expect-error: not an event type
  client.recorder("s").record({ type: "tool.exploded" });`;

test("the declarations check in a project that has nothing else installed", async () => {
  const project = await temporaryFolder();
  onTestFinished(() => removeFolder(project));
  for (const path of ["package.json", "dist/types"]) {
    cpSync(join(root, path), join(project, "node_modules/dsh-trajectory", path), { recursive: true });
  }
  writeFileSync(join(project, "main.mts"), program);
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  const options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "main.mts"];
  const { stdout, status } = spawnSync(process.execPath, [tsc, ...options], {
    cwd: project,
    encoding: "utf8",
  });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
