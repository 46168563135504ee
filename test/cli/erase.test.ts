import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { claudeRows, jsonl } from "../capture/logs.ts";
import { erase } from "../erasure/scene.ts";
import { message } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

const run = (line: string, input?: string) =>
  runCommand([...line.split(" "), "--url", server.url], { input, env: { XDG_STATE_HOME: server.data } });
const logOf = async (id: string) => (await server.api.get(`/v1/sessions/${id}/export`)).text;

it("shows what will go, refuses a held fork, and erases only when told to", async () => {
  await server.api.append("chat", message("m", "I am Ada"));
  await server.api.post("/v1/sessions/chat/fork", { afterEvent: "m", id: "copy" });
  expect((await run("erase chat m --yes")).code).toBe(2);
  const declined = await run("erase chat 2 --reason asked", "n\n");
  expect(declined).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/chat +2 +m .* I am Ada\n.*copy \(a fork's copy\)/),
  });
  await server.api.send("PUT", "/v1/sessions/copy/hold", {});
  expect(await run("erase chat m --reason asked --yes")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("hold on copy"),
  });
  expect(await logOf("chat")).toContain("I am Ada");

  await server.api.send("DELETE", "/v1/sessions/copy/hold");
  const { stdout } = await run("erase chat m --reason asked", "y\n");
  expect(stdout).toMatch(
    /1 event in 2 sessions.*\nPages and API +done.*\nLedger +done\nStored copies +left.*, by .*\n.*35 days/,
  );
  expect((await logOf("chat")) + (await logOf("copy"))).not.toContain("I am Ada");
  expect((await run("erase --status")).stdout).toMatch(/ers_\w+ .* hidden +asked/);
});

it("erases a text in more sessions than one request takes, and says where it stays", async () => {
  const ids = Array.from({ length: 21 }, (_, n) => `many-${n}`);
  for (const id of ids)
    await server.api.append(id, message(id === "many-0" ? "grace-h" : "m", "Ask Grace-H"));
  expect((await run("erase --text grace-h --reason for-Grace-H --yes")).code).toBe(2);
  const { code, stdout } = await run("erase --text - --reason asked --yes --json", "grace-h\r\n");
  const { erasures, staying } = JSON.parse(stdout);
  expect([code, erasures.map(({ events }) => events)]).toEqual([1, [20, 1]]);
  expect(staying).toMatchObject([{ sessionId: "many-0", eventId: "grace-h" }]);
  for (const id of ids) expect(await logOf(id)).not.toContain("Ask Grace");
});

it("is not undone by importing the log again, and a gate does not pass what it hid", async () => {
  const { user, call, result } = claudeRows("run");
  const rows = [
    user("Go"),
    call("m1", "c1", "Read", { file_path: "a" }),
    result("c1", "No access for Lin", true),
  ];
  const file = join(server.data, "run.jsonl");
  await writeFile(file, jsonl(rows));
  await run(`import ${file}`);
  const events = await server.api.events("run");
  const idOf = (type: string) => events.find((event) => event.type === type).id;
  await erase(server.api, "run", idOf("user.message"));
  expect(await run("gate run --max-tool-failures 1")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 erased event"),
  });
  await erase(server.api, "run", idOf("tool.result"));
  expect(await run("gate run --max-tool-failures 0")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("an erased event may"),
  });

  // A row that has changed makes the importer compare every row with what is stored.
  await writeFile(file, jsonl([rows[0], JSON.parse(JSON.stringify(rows[1]).replace('"a"', '"b"')), rows[2]]));
  expect((await run(`import ${file}`)).stderr).toContain("was refused");
  expect(await server.api.events("run")).toHaveLength(events.length + 2);
  expect(await logOf("run")).not.toContain("Lin");
});

it("leaves stubs that import as events whose content is missing, and an order that erases nothing", async () => {
  await server.api.append("pulled", [message("m", "I am Bo"), message("kept")]);
  await erase(server.api, "pulled", "m");
  const file = join(server.data, "pulled.jsonl");
  await writeFile(file, (await server.api.get("/v1/sessions/pulled/export?format=jsonl")).text);
  expect((await run(`import ${file}`)).stdout).toContain("0 added");
  expect((await run(`import ${file} --session again`)).code).toBe(0);

  const [, stub, , order] = await server.api.events("again");
  expect([stub.erased, stub.data, order.verified]).toEqual([undefined, { withheld: true }, undefined]);
  expect((await server.api.get("/v1/sessions/again/report")).body.unjudged.missing_content).toBe(1);
  await expect
    .poll(async () => (await run("stats")).stdout, { timeout: 20_000 })
    .toMatch(/erased events? are unknown/);
});
