import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DSHClient, joinOverflow } from "@trajectory/sdk";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { spawnServer } from "../support/command.ts";
import { startTestServer } from "../support/server.ts";
import { spawnProgram } from "./program.ts";
import { forward, scriptedServer } from "./scripted-server.ts";

const soon = { timeout: 60_000, interval: 20 };

let server = {};
let input = {};
beforeAll(async () => {
  server = await startTestServer({ auth: true });
  input = { url: server.url, key: server.adminKey };
});
afterAll(() => server.close());

async function numbers(id, { url, key = "" } = input) {
  const session = new DSHClient({ baseUrl: url, apiKey: key }).session(id);
  return (await session.getTrajectory({ eventType: "custom" })).map(({ data }) => data.n);
}

const spoolFiles = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".spool"))
    .map((name) => join(folder, name));

const recordThree = `
  const recorder = client.recorder(input.id, { exitWait: 60, ...input.options });
  for (const n of [0, 1, 2]) recorder.record({ type: "custom", data: { n } });`;

test.each([
  ["runs out of work", "", 0],
  ["calls process.exit", "process.exit(3)", 3],
  ["dies of an uncaught error", "throw new Error('crash')", 1],
])("a program that %s delivers what it recorded", async (_name, ending, code) => {
  const id = `exit-${code}`;
  const result = await spawnProgram(recordThree + ending, { ...input, id }).finished;
  expect(result.code).toBe(code);
  expect(result.stderr).not.toContain("trajectory:");
  expect(await numbers(id)).toEqual([0, 1, 2]);
});

test.each([
  [
    "process.exit()",
    [{ status: 429 }, { status: 502, body: "<html>" }, "drop", { body: "" }, { body: { events: [] } }],
  ],
  ["process.exit()", [{ status: 429, headers: { "retry-after": "1" } }], 1000],
  ["process.exit()", [{ status: 429, headers: { "retry-after": "600" } }], 0, 4],
  ["", [{ status: 429 }, { body: "" }]],
  ["", [{ status: 429, headers: { "retry-after": "600" } }], 0, 4],
])(
  "a program that ends by %j tries again in time after %j",
  async (ending, faults, waitsMs = 0, exitWait = 60) => {
    const front = await scriptedServer(
      (request, number) => faults[number - 1] ?? forward(server.url, request),
    );
    const id = randomUUID();
    const program = spawnProgram(recordThree + ending, {
      ...input,
      url: front.url,
      id,
      options: { exitWait },
    });
    await program.finished;
    await expect.poll(() => numbers(id)).toEqual([0, 1, 2]);
    expect(front.requests[1].at - front.requests[0].at).toBeGreaterThanOrEqual(waitsMs);
    if (exitWait === 60) expect(program.output.stderr).not.toContain("not delivered");
  },
);

test("at process.exit, what nobody acknowledges stays in the spool and is told, for every recorder", async () => {
  let proxyAnswers = true;
  const front = await scriptedServer((request) =>
    proxyAnswers && request.url.includes("kept") ? { body: {} } : forward(server.url, request),
  );
  const spoolDir = join(server.data, "exit-spool");
  const given = { ...input, url: front.url, id: "kept", options: { spoolDir, exitWait: 2 } };
  const second = `client.recorder("beside", { exitWait: 60 }).record({ type: "custom", data: { n: 7 } });`;
  const { stderr } = await spawnProgram(`${recordThree}${second} process.exit();`, given).finished;
  expect(stderr).toBe(
    `trajectory: Some events of session kept were not delivered. Those in ${spoolDir} go with the next recorder there.\n`,
  );
  expect(await numbers("beside")).toEqual([7]);
  proxyAnswers = false;
  await new DSHClient({ baseUrl: front.url, apiKey: input.key }).recorder("kept", { spoolDir }).close();
  expect(await numbers("kept")).toEqual([0, 1, 2]);
});

test("at process.exit a refused event is passed over, and the loss is told", async () => {
  const ending = `recorder.record({ type: "nope" }); recorder.record({ type: "custom", data: { n: 3 } }); process.exit();`;
  const { stderr } = await spawnProgram(recordThree + ending, { ...input, id: "exit-refused" }).finished;
  expect(await numbers("exit-refused")).toEqual([0, 1, 2, 3]);
  expect(stderr).toContain("were not delivered");
});

test("at process.exit an event past the limit goes too", async () => {
  const ending = `recorder.record({ type: "tool.result", data: { result: "a ".repeat(3e6) } }); process.exit();`;
  await spawnProgram(recordThree + ending, { ...input, id: "exit-large" }).finished;
  const session = new DSHClient({ baseUrl: input.url, apiKey: input.key }).session("exit-large");
  expect(joinOverflow(await session.getTrajectory()).at(-1).data.result).toHaveLength(6e6);
});

test("an outage lets a program end, with a warning", async () => {
  const { url } = await scriptedServer(() => ({ status: 503 }));
  const result = await spawnProgram(recordThree, { url, id: "outage", options: { exitWait: 0.3 } }).finished;
  expect(result.code).toBe(0);
  expect(result.stderr).toContain("Some events of session outage were not delivered");
});

test("a killed program's spool goes out with the next recorder, even of another session", async () => {
  const options = { spoolDir: join(server.data, "spool") };
  await spawnProgram(`${recordThree} process.kill(process.pid, "SIGKILL");`, {
    ...input,
    id: "killed",
    options,
  }).finished;
  const [file] = spoolFiles(options.spoolDir);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  appendFileSync(file, '{"id":"half a li');
  // What a kill just after opening a file, and a power cut, leave in front of it.
  writeFileSync(file.replace(/-\d+-/, "-0-"), "");
  writeFileSync(file.replace(/-\d+-/, "-00-"), "\0\0\0\n");

  const other = await scriptedServer(() => ({ status: 503 }));
  await new DSHClient({ baseUrl: other.url }).recorder("next", options).close();
  expect(other.requests).toEqual([]);

  const { stderr } = await spawnProgram(recordThree, { ...input, id: "next", options }).finished;
  expect(stderr).toMatch(/^trajectory: A spool file is damaged.*\n$/);
  expect(await numbers("killed")).toEqual([0, 1, 2]);
  expect(spoolFiles(options.spoolDir)).toEqual([]);
});

/** Records up to each number that it reads, and dies or ends when told. */
const obedient = `
  import { createInterface } from "node:readline";
  const recorder = client.recorder("long", { spoolDir: input.spoolDir, lingerMs: 5, onError() {} });
  let n = input.from;
  for await (const line of createInterface({ input: process.stdin })) {
    for (; n < Number(line); n++) {
      recorder.record({ type: "custom", data: { n } });
      if (n % 50 === 0) await new Promise((resolve) => setTimeout(resolve, 1));
    }
    console.log(n);
  }
  process.exitCode = (await recorder.close({ wait: 60 })) ? 0 : 1;`;

test("10,000 events end stored once and in order, though the server and the recorder are killed", async () => {
  const data = join(server.data, "killable");
  const spoolDir = join(server.data, "long-spool");
  mkdirSync(data);
  let serving = await spawnServer({ data });
  onTestFinished(() => serving.kill());
  const { url, port } = serving;
  const session = new DSHClient({ baseUrl: url, apiKey: "" }).session("long");
  const storedCount = async () => (await session.refresh()).eventCount;
  const recordedTo = (program, n) => expect.poll(() => program.output.stdout, soon).toContain(`${n}\n`);

  const first = spawnProgram(obedient, { url, spoolDir, from: 0 });
  first.child.stdin.write("5000\n");
  await expect.poll(storedCount, soon).toBeGreaterThan(100);
  await serving.kill();
  first.child.stdin.write("6000\n");
  await recordedTo(first, 6000);
  first.child.kill("SIGKILL");
  await first.finished;
  expect(spoolFiles(spoolDir).length).toBeGreaterThan(0);

  const second = spawnProgram(obedient, { url, spoolDir, from: 6000 });
  second.child.stdin.write("8000\n");
  await recordedTo(second, 8000);
  serving = await spawnServer({ data, port });
  second.child.stdin.end("10000\n");
  expect((await second.finished).code).toBe(0);

  expect(await numbers("long", { url })).toEqual(Array.from({ length: 10_000 }, (_, n) => n));
  expect(spoolFiles(spoolDir)).toEqual([]);
});
