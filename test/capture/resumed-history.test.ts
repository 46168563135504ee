/** What the log that `session resume` writes holds, and what the user is told that it lacks. */
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { resumeSession } from "@trajectory/cli/resume";
import { limits } from "@trajectory/core";
import { splitOverflow } from "@trajectory/core/events";
import { expect, test, vi } from "vitest";
import { erase } from "../erasure/scene.ts";
import { message } from "../support/api.ts";
import { codexLog, codexRow, dshLog, jsonl, numbered, uuid7, zstdFrame } from "./logs.ts";
import { agents, call, result, resuming, said } from "./resuming.ts";

const { scene, session, resume } = resuming();

test.each(agents)("the history is valid in %s, and what it lacks is said", async (agent) => {
  const image = (data) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } });
  const id = await session([
    { type: "session.created", data: { config: { system: "Old rules", cwd: "/no/such/folder" } } },
    message("forgotten"),
    { type: "custom", data: { name: "compaction", messages: [{ role: "user", content: "Summary" }] } },
    { type: "custom", data: { name: "context", role: "user", content: "<environment_context>old" } },
    {
      type: "user.message",
      data: { content: `Use ghp_${"a1B2".repeat(9)}`, attachments: [image("AAAA"), image("cut…")] },
    },
    { type: "agent.thinking", data: { content: "Musing" } },
    call("a", "look", { n: 1 }),
    call("b", "look", { n: 2 }),
    result("b", "seen"),
  ]);
  const { text, notes, launch } = await resume(id, agent);
  expect(text).toMatch(/Summary.*REDACTED.*look.*look.*No result was recorded.*seen/s);
  expect(text).not.toMatch(/forgotten|Old rules|environment_context|Musing|cut…/);
  expect(text.includes("AAAA")).toBe(agent !== "dsh");
  const images = agent === "dsh" ? 2 : 1;
  expect(notes).toMatch(new RegExp(`masked in 1 event; ${images} images?.*reasoning; the system prompt`));
  expect(notes).toMatch(
    /\/no\/such\/folder is not on this machine.*Closed 1 call.*2 calls of another agent/s,
  );
  expect(launch.cwd).toBe(process.cwd());
});

test("content that overflowed is carried whole", async () => {
  const content = `${"word ".repeat(limits.eventBytesMax / 5)}the end`;
  const id = await session([message("first")]);
  await scene.client
    .session(id)
    .appendLines(splitOverflow(JSON.stringify(said("long", content)), (json) => ({ json })));
  expect((await resume(id, "codex")).text.includes(content)).toBe(true);
  expect((await resume(id, "codex", { afterEvent: "long" })).notes).toContain("the end of 1 event");
});

test("a log that is written in several pieces keeps every character", async () => {
  const texts = ["a", "é", "語", "😀", "語", "語", "b"].map((letter) => letter.repeat(120_000));
  const id = await session(texts.map((text, at) => message(`m${at}`, text)));
  const { rows } = await resume(id, "claude-code");
  expect(rows.map(({ message }, at) => message.content === texts[at])).toEqual(texts.map(() => true));
});

test("Codex gets its own patches back as they were, and the user the commit and the later files", async () => {
  const [, ...rows] = codexLog(uuid7(50));
  const meta = {
    id: uuid7(50),
    cwd: scene.folder,
    git: { commit_hash: "abc123" },
    base_instructions: { text: "Rules" },
  };
  await scene.import(await scene.write("codex.jsonl", jsonl([codexRow(0, "session_meta", meta), ...rows])));
  const whole = await resume(uuid7(50), "codex");
  expect(whole.rows[0].payload).toMatchObject({ cwd: scene.folder, base_instructions: { text: "Rules" } });
  const patch = whole.rows.find(({ payload }) => payload.name === "apply_patch").payload;
  expect(patch).toMatchObject({ type: "custom_tool_call", input: expect.stringMatching(/^\*\*\* Begin/) });
  const { notes } = await resume(uuid7(50), "codex", { afterEvent: "result:c1" });
  expect(notes).toMatch(/written after this point:\n {2}src\/é\.rs\n1 later call.*\n.*commit abc123/);
});

test("the harness's log is compressed unless its others are not", async () => {
  await scene.import(await scene.write("dsh.jsonl", jsonl(dshLog(0))));
  vi.stubEnv("DSH_HOME", join(scene.home, "fresh"));
  const { path, agentSessionId } = await resumeSession(scene.client, "dsh-1", { agent: "dsh" });
  expect(path).toMatch(new RegExp(`${agentSessionId}/session.jsonl.zstd$`));
  await appendFile(path, zstdFrame(jsonl(numbered([["turn/start", { turn: 2 }]], 1000))));
  expect(await scene.import(path)).toMatchObject([{ sessionId: "dsh-1", added: 2, damaged: 0 }]);
});

test("what was erased is not written, and is not passed off as empty", async () => {
  const id = await session([message("m", "private"), call("c", "look", {}), result("c", "private")]);
  await erase(scene.server.api, id, "m", "c.result");
  const { text, notes } = await resume(id, "codex");
  expect(text).not.toContain("private");
  expect(text).toMatch(/"text":"\[Erased from the record\]".*"output":"\[Erased from the record\]"/s);
  expect(notes).toContain("2 erased events");
});
