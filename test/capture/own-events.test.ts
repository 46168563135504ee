import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { joinOverflow } from "@trajectory/core/events";
import { expect, test } from "vitest";
import { runCommand } from "../support/command.ts";
import { claudeRows, jsonl, ownEvents, t0 } from "./logs.ts";
import { recording } from "./recording.ts";

const scene = recording();
const run = (...args) => runCommand([...args, "--url", scene.server.url]);
const exported = async (id, format) =>
  (await fetch(`${scene.server.url}/v1/sessions/${id}/export?format=${format}`)).text();
const content = (events) => events.map(({ id, type, timestamp, data }) => ({ id, type, timestamp, data }));
const message = (id, text = id) => ({ id, type: "user.message", timestamp: t0, data: { content: text } });

test("a file without a session id gets the same session under any name, and events without ids go in once", async () => {
  const [first] = await scene.import(await scene.write("a.jsonl", jsonl(ownEvents)));
  const [again] = await scene.import(
    await scene.write("b.json.gz", gzipSync(JSON.stringify({ events: ownEvents }, null, 2))),
  );
  expect(first).toMatchObject({ added: 5, duplicates: 0, damaged: 0 });
  expect(again).toMatchObject({ sessionId: first.sessionId, added: 0, duplicates: 5 });
  expect((await scene.events(first.sessionId)).slice(1)).toMatchObject(ownEvents);
});

test("a file whose keys a tool has reordered is the same file", async () => {
  const events = [{ type: "custom", timestamp: t0, data: { name: "tick", at: { x: 1, y: 2 } } }];
  const reordered = [{ data: { at: { y: 2, x: 1 }, name: "tick" }, timestamp: t0, type: "custom" }];
  const [{ sessionId }] = await scene.import(await scene.write("written.jsonl", jsonl(events)));
  expect(await scene.import(await scene.write("reordered.jsonl", jsonl(reordered)))).toMatchObject([
    { sessionId, added: 0, duplicates: 1, damaged: 0 },
  ]);
});

test("digits and escapes are stored as the file has them", async () => {
  const data = String.raw`{"n":9007199254740993,"e":1e400,"f":1.50,"s":"x\ud83d \u00e9\u0000","__proto__":1}`;
  await scene.import(
    await scene.write(
      "exact.json",
      `[\n  { "type": "custom",\n "data": ${data.replaceAll(',"', ', "')} }\n]`,
    ),
    "exact",
  );
  expect(await exported("exact", "jsonl")).toContain(`"data":${data}}`);
});

test.each(["json", "jsonl"])(
  "a %s export goes into another session, and keeps where it was first recorded",
  async (format) => {
    const source = `source-${format}`;
    await scene.import(await scene.write("source.jsonl", jsonl(ownEvents)), source);
    await scene.client.session(source).restore({ toEvent: "e1" });
    const path = await scene.write(`export.${format}`, await exported(source, format));
    expect(await scene.import(path)).toMatchObject([{ sessionId: source, added: 0, damaged: 0 }]);

    await scene.import(path, `copy-${format}`);
    await scene.import(
      await scene.write("second", await exported(`copy-${format}`, format)),
      `second-${format}`,
    );
    const [originals, copies] = [await scene.events(source), await scene.events(`second-${format}`)];
    expect(content(copies)).toEqual(content(originals));
    expect(copies.map(({ restoredAway }) => restoredAway)).toEqual(
      originals.map(({ restoredAway }) => restoredAway),
    );
    expect(copies.map(({ origin }) => origin)).toEqual(
      originals.map(({ sessionId, actor, receivedAt }) => ({ sessionId, actor, receivedAt })),
    );
  },
);

test("an exported fork is a fork again, and does not count its parent's work", async () => {
  await scene.import(await scene.write("trunk.jsonl", jsonl([message("a"), message("b")])), "old-trunk");
  await (await scene.client.session("old-trunk").fork({ afterEvent: "a", id: "old-branch" })).send("own");
  const path = await scene.write(
    "branch.jsonl",
    (await exported("old-branch", "jsonl")).replaceAll('"old-', '"new-'),
  );
  expect(await scene.import(path)).toMatchObject([
    { sessionId: "new-branch", added: 2 },
    { sessionId: "new-trunk", added: 2 },
  ]);
  expect(await scene.session("new-branch")).toMatchObject({ parentId: "new-trunk", relation: "fork" });
  expect(await scene.report("new-branch")).toMatchObject({ user_messages: 1 });
  expect(await scene.import(path)).toMatchObject([
    { added: 0, damaged: 0 },
    { added: 0, damaged: 0 },
  ]);
});

test("a folder that `session pull` wrote is read by its log alone", async () => {
  await scene.import(
    await scene.write("many.jsonl", jsonl(Array.from({ length: 1200 }, (_, n) => message(`m${n}`)))),
    "pulled",
  );
  const output = join(scene.folder, "pull");
  await scene.write("pull/pulled/events.log", await exported("pulled", "jsonl"));
  await scene.write("pull/pulled/metadata.json", '{"id":"pulled"}');
  await scene.write("pull/pulled/snapshots/snap_001.json", '{"seq":10}');
  expect(await scene.import(output, "pushed")).toMatchObject([
    { file: join(output, "pulled", "events.log"), added: 1201 },
  ]);
  expect(content(await scene.events("pushed"))).toEqual(content(await scene.events("pulled")));
});

test("events that the server refuses are reported by line, and the rest goes in, in order", async () => {
  const rows = [
    message("a"),
    { type: "user.mesage" },
    message("b"),
    message("a", "changed"),
    { ...message("s"), timestamp: t0 / 1000 },
    message("c"),
  ];
  const [outcome] = await scene.import(await scene.write("refused.jsonl", jsonl(rows)), "refused");
  expect(outcome).toMatchObject({
    added: 3,
    damaged: 3,
    problems: [{ line: 2 }, { line: 4 }, { line: 5, message: expect.stringContaining("seconds") }],
  });
  expect((await scene.events("refused", "user.message")).map(({ id }) => id)).toEqual(["a", "b", "c"]);
});

// Joined here, so that scanners do not take it for a leak.
const awsKey = ["AKIA", "ABCDEFGHIJKLMNOP"].join("");

test("content past the event limit is redacted, carried in parts, and not added twice", async () => {
  const { call, result } = claudeRows("large");
  const output = `${"line of output\n".repeat(300_000)} ${awsKey} end`;
  const path = await scene.write(
    "large/a.jsonl",
    jsonl([call("m1", "c1", "Bash", {}), result("c1", output)]),
  );
  expect(await scene.import(path)).toMatchObject([{ damaged: 0 }]);
  const whole = joinOverflow(await scene.events("large")).at(-1).data.result;
  expect(whole.startsWith(output.slice(0, -30)) && whole.endsWith(" end")).toBe(true);
  expect(whole.slice(-100)).not.toContain(awsKey);
  expect(await scene.import(path)).toMatchObject([{ added: 0, damaged: 0 }]);
});

test("an image that happens to spell a key is unchanged, and the key alone is masked", async () => {
  const { result } = claudeRows("image");
  const image = {
    type: "image",
    source: { type: "base64", data: `${"iVBORw0K".repeat(50)}/${awsKey}+${"Ggoa".repeat(50)}==` },
  };
  await scene.import(
    await scene.write("image/a.jsonl", jsonl([result("c1", [image]), result("c2", awsKey)])),
  );
  const [picture, leak] = await scene.events("image", "tool.result");
  expect(picture.data.result).toEqual([image]);
  expect(leak.data.result).not.toContain(awsKey);
});

test("one bad file does not stop a folder, and the exit status says so", async () => {
  await scene.write("mixed/1.jsonl", "\x1b[2Jnot JSON\n");
  await scene.write("mixed/2.jsonl", `${jsonl([{ ...message("a"), sessionId: "mixed" }])}{"type":`);
  await scene.write("mixed/3.json", '{"theme":"dark"}');
  await scene.write("mixed/README.md", "# Logs");
  const { code, stdout, stderr } = await run(
    "import",
    join(scene.folder, "mixed"),
    join(scene.folder, "absent"),
    "--json",
    "--project",
    "web",
  );
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject([
    { sessionId: null, error: expect.stringContaining("Line 1 is not valid JSON") },
    { file: join(scene.folder, "mixed", "2.jsonl"), sessionId: "mixed", added: 1, duplicates: 0, damaged: 1 },
    { skipped: expect.any(String) },
    { error: "There is no such file or folder." },
  ]);
  expect(stderr).toContain("2.jsonl: line 2 is cut short");
  expect(stderr).not.toContain("\x1b");
  expect(await scene.session("mixed")).toMatchObject({ project: "web" });
});

test("a clean import exits with 0, and a session id that cannot be one with 2", async () => {
  const path = await scene.write("clean.jsonl", jsonl(ownEvents));
  expect(await run("import", path, "--session", "clean", "--owner", "key:ci")).toEqual({
    code: 0,
    stdout: `${path} → clean: 5 added\n`,
    stderr: "",
  });
  expect(await scene.session("clean")).toMatchObject({ owner: "key:ci" });
  expect((await run("import", path, "--session", "../x")).code).toBe(2);
});
