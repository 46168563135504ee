/** fixtures/0.1.0-events.jsonl holds the events that release 0.1.0 made of these spans. */
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { recording } from "../capture/recording.ts";
import { delegatingRun, guardedRun, misreadSpans } from "./agent-run.ts";
import { keyValues, logs, nanos, traces } from "./telemetry.ts";

const request = traces(...guardedRun, ...delegatingRun, ...misreadSpans);
const released = readFileSync(new URL("fixtures/0.1.0-events.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const ways = {
  "imported again": async (scene, body: object) => {
    const outcomes = await scene.import(await scene.write("spans.json", JSON.stringify(body)));
    expect(outcomes).toMatchObject([{ damaged: 0, error: undefined }]);
  },
  "sent again": async (scene, body: object) => {
    const path = "resourceLogs" in body ? "/v1/logs" : "/v1/traces";
    expect((await scene.server.api.post(path, body)).body).toEqual({});
  },
};

describe.each(Object.entries(ways))("what release 0.1.0 stored, %s,", (_name, deliver) => {
  const scene = recording();

  it("gains what was missed, once, and doubles nothing", async () => {
    await scene.server.api.append("run", released);
    await deliver(scene, request);
    const events = await scene.events("run");
    expect(await scene.report("run")).toMatchObject({
      // The subagent's prompt and tokens stay where they were stored.
      user_messages: 4,
      tool_calls: 8,
      tool_results: 8,
      tool_failures: 3,
      approvals_denied: 2,
      files_modified: ["a.md", "bare.md", "unnamed.md"],
      input_tokens: 185,
      cache_write_tokens: 100,
    });
    expect(events.filter(({ data }) => data.name === "conflict")).toEqual([]);
    const { messages } = (await scene.server.api.get("/v1/sessions/run/context?format=openai")).body;
    const answers = messages.flatMap(({ role, content }) => (role === "assistant" && content) || []);
    expect(answers).toEqual(["Working.", "One more.", "Done.", "Because.\n\nThat is why."]);
    expect(events.flatMap(({ data }) => data.config?.system ?? [])).toEqual(["Be brief."]);
    expect((await scene.server.api.get("/v1/sessions")).body.sessions).toHaveLength(1);

    for (const again of Object.values(ways)) await again(scene, request);
    expect(await scene.events("run")).toEqual(events);
  });

  it("keeps a log record that is read differently today", async () => {
    const attributes = {
      "session.id": "logged",
      "event.name": "claude_code.api_request",
      input_tokens: 5,
      cache_creation_tokens: 20,
    };
    const body = logs({ timeUnixNano: nanos(0), attributes: keyValues(attributes) });
    const usage = { input_tokens: 25, cache_read_tokens: 0, output_tokens: 0 };
    const data = { name: "usage", usage, attributes, channel: "logs" };
    await scene.server.api.append("logged", [{ id: "log:3305323ae799d05b76af", type: "custom", data }]);
    await deliver(scene, body);
    expect((await scene.events("logged")).map((event) => event.data.name).slice(1)).toEqual([
      "usage",
      "resource",
    ]);
  });
});

describe("a run that is saved as one file for each span", () => {
  const scene = recording();

  it("counts once, and a second import adds nothing", async () => {
    for (const [index, span] of guardedRun.entries())
      await scene.write(`${index}.json`, JSON.stringify(traces(span)));
    expect((await scene.import(scene.folder)).filter(({ damaged, error }) => damaged || error)).toEqual([]);
    const expected = {
      user_messages: 1,
      tool_calls: 3,
      tool_results: 3,
      tool_failures: 1,
      approvals_denied: 1,
      input_tokens: 30,
    };
    expect(await scene.report("run")).toMatchObject(expected);
    expect(await scene.events("run", "agent.message")).toHaveLength(3);
    expect((await scene.import(scene.folder)).map(({ added }) => added)).toEqual(guardedRun.map(() => 0));
  });
});
