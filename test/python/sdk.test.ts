import { once } from "node:events";
import { mkdir, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { sameJson, stringifyJson } from "@trajectory/core";
import { DSHClient } from "@trajectory/sdk";
import { describe, expect, onTestFinished, test } from "vitest";
import { hintsOf, threeInstances } from "../sdk/instances.ts";
import { runCommand, spawnServer } from "../support/command.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";
import { python, spawnPython, unittest } from "./interpreter.ts";

async function serve(auth = false) {
  const server = await startTestServer({ auth });
  onTestFinished(() => server.close());
  return server;
}

describe.each([false, true])("with auth %s", (auth) => {
  test.each(["test_session", "test_recorder"])("%s.py", async (module) => {
    const server = await serve(auth);
    const keyOf = async (name) => (auth ? (await server.as(name, "member", ["default"])).key : "");
    const keys = { TRAJECTORY_KEY: await keyOf("agent"), REVIEWER_KEY: await keyOf("reviewer") };
    await unittest([module], { TRAJECTORY_URL: server.url, ...keys });
  });
});

test.each([
  ["session.append", 'for _ in range(20): client.session("s").append({"type": "custom"})'],
  ["the recorder", 'r = client.recorder("s")\nfor _ in range(20): r.record("custom"); r.flush()'],
])("%s makes at most 1.1 puts an append over three instances in turn", async (_name, program) => {
  const { url, key, counts, requests } = await threeInstances();
  await python(["-c", `import dsh\nclient = dsh.DSHClient()\n${program}`], {
    TRAJECTORY_URL: url,
    TRAJECTORY_KEY: key,
  });
  expect(hintsOf(requests)).toEqual([0, ...Array.from({ length: 19 }, (_, n) => n + 2)]);
  expect(counts.puts / counts.appends).toBeLessThanOrEqual(1.1);
});

test("`import` reads back what json.dump makes of to_dict()", async () => {
  const server = await serve();
  const client = new DSHClient({ baseUrl: server.url });
  const data = '{"n":[9007199254740993,18446744073709551617,1e400,0.1],"s":"測試 x\\ud83d\\u0000"}';
  await client.session("first").appendLines([`{"id":"e","type":"custom","data":${data}}`]);
  const file = join(server.data, "dump.json");
  const env = { TRAJECTORY_URL: server.url };
  const dump = `import dsh, json, sys
events = dsh.DSHClient().get_session("first").get_trajectory()
with open(sys.argv[1], "w") as file: json.dump([event.to_dict() for event in events], file, indent=2)`;
  await python(["-c", dump, file], env);
  expect(await runCommand(["import", file, "--session", "second"], { env })).toMatchObject({ code: 0 });
  expect(sameJson(stringifyJson((await client.session("second").getEvent("e")).data), data)).toBe(true);
});

test("the manual's example and examples/python/audit.py run", async () => {
  const server = await serve();
  const manual = await readFile(join(import.meta.dirname, "../../docs/sdk.md"), "utf8");
  const example = `import os, sys; os.chdir(sys.argv[1])\n${/```python\n(.*?)```/s.exec(manual)[1]}`;
  const { stdout } = await python(["-c", example, server.data], { TRAJECTORY_URL: server.url });
  expect(stdout).toMatch(/^evt_\w+ search\n1 first-run\n$/);
  const audit = await python(["../../examples/python/audit.py", "first-run"], { TRAJECTORY_URL: server.url });
  expect(JSON.parse(audit.stdout)).toMatchObject({ events_by_type: { "tool.call": 1 }, files_modified: [] });
});

test("10,000 events are each stored once, in order, though the server and the agent are killed", async () => {
  const folder = await temporaryFolder();
  const [data, spool] = [join(folder, "data"), join(folder, "spool")];
  await mkdir(data);
  let server = await spawnServer({ data });
  const agents = [];
  onTestFinished(async () => {
    for (const { child } of agents) child.kill("SIGKILL");
    await server.kill();
    await removeFolder(folder);
  });
  const startAgent = (first) => {
    const child = spawnPython(["counting_agent.py", spool, String(first), "10000"], {
      TRAJECTORY_URL: server.url,
    });
    const agent = { child, recorded: 0, ended: once(child, "close") };
    createInterface({ input: child.stdout }).on("line", (line) => {
      agent.recorded = Number(line);
    });
    agents.push(agent);
    return agent;
  };
  const session = new DSHClient({ baseUrl: server.url }).session("counted");
  const until = (value) => expect.poll(value, { timeout: 60_000, interval: 5 });

  const first = startAgent(1);
  first.child.stdin.write("\n\n");
  await until(async () => (await session.refresh()).eventCount).toBeGreaterThan(1);
  await server.kill();
  first.child.stdin.write("\n\n\n");
  await until(() => first.recorded).toBeGreaterThan(5000);
  first.child.kill("SIGKILL");
  await first.ended;

  // The kill may fall between a record and its number, and then that id is recorded twice.
  const second = startAgent(first.recorded + 1);
  second.child.stdin.end("\n".repeat(10));
  await until(() => second.recorded).toBeGreaterThan(7000);
  server = await spawnServer({ data, port: server.port });
  expect((await second.ended)[0]).toBe(0);

  const events = await session.getTrajectory({ eventType: "custom" });
  expect(events.map(({ data }) => data.number)).toEqual(Array.from({ length: 10_000 }, (_, at) => at + 1));
  expect((await readdir(spool, { recursive: true })).filter((name) => name.endsWith(".jsonl"))).toEqual([]);
});
