import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DSHClient } from "@trajectory/sdk";
import { expect, onTestFinished, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { spawnProgram } from "./program.ts";

test("the manual's examples run", async () => {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  const page = readFileSync(join(import.meta.dirname, "../../docs/sdk.md"), "utf8");
  const examples = [...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code).join("");
  // The program already has its import and its client.
  const source = `process.chdir(input.data);${examples.replace(/^(import |const client ).*/gm, "")}`;

  expect(await spawnProgram(source, { url: server.url, data: server.data }).finished).toMatchObject({
    stdout: "session.created true\nuser.message true\nsession.forked false\nuser.message false\n",
    stderr: "",
  });
  const run = await new DSHClient({ baseUrl: server.url }).getSession("run-42");
  expect(run).toMatchObject({ title: "Nightly clean-up", eventCount: 3 });
});
