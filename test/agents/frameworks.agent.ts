import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { decodeRequest } from "@trajectory/functions/api";
import { beforeAll, describe, expect, it } from "vitest";
import { agentScene } from "./scene.ts";
import { billed } from "./scripted-model.ts";

const scene = agentScene();
const root = join(import.meta.dirname, "../..");

const call = (id: number, name: string, input: object) => ({ id: `call_${id}`, name, input });
const read = (id: number, path: string) => call(id, "read_file", { path });

const fileWork = [
  { text: "Looking.", calls: [read(1, "a.txt"), read(2, "missing.txt")] },
  { calls: [call(3, "write_file", { path: "b.txt", content: "beta" })] },
];
const guardedWork = [
  // The examples allow a deletion only if the file's name ends in .tmp.
  {
    text: "Deleting.",
    calls: [call(4, "delete_file", { path: "x.tmp" }), call(5, "delete_file", { path: "a.txt" })],
  },
  { calls: [call(6, "research", { input: "What is in a.txt?" })] },
  { calls: [read(7, "a.txt")] },
  { text: "It says alpha." },
];
const ending = [{ text: "Done." }, { text: "You are welcome." }];
const prompts = ["Tidy up.", "Thanks."];

const wholeScript = { user_messages: 2, tool_calls: 6, tool_results: 6, errors: 0, approvals_denied: 1 };

const frameworks = [
  {
    name: "the Vercel AI SDK",
    program: "vercel-ai/main.ts",
    // The refused call did not run, and the SDK does not call that a failure.
    report: { ...wholeScript, tool_failures: 1, approvals_requested: 2 },
    // The provider words the refusal, after the span has been written.
    unrecorded: "Tool call execution denied.",
  },
  {
    name: "the Vercel AI SDK with the application's own tool loop",
    program: "vercel-ai/own-loop.ts",
    script: [...fileWork, ...ending],
    // These spans hold each result's text, but not whether it is an error.
    report: {
      user_messages: 2,
      tool_calls: 3,
      tool_results: 3,
      errors: 0,
      tool_failures: 0,
      files_modified: [],
    },
  },
  // OpenAI Agents records a refusal, but nothing of an approval that was granted.
  {
    name: "OpenAI Agents",
    program: "openai-agents/main.ts",
    report: { ...wholeScript, tool_failures: 2, approvals_requested: 1 },
  },
  {
    name: "OpenAI Agents over Chat Completions",
    program: "openai-agents/main.ts",
    env: { OPENAI_API: "chat_completions" },
    report: { ...wholeScript, tool_failures: 2, approvals_requested: 1 },
  },
  {
    name: "LangGraph",
    program: "langgraph/main.ts",
    // LangGraph sends refusals before results, and `context` lists both in the order of the calls.
    script: [
      ...fileWork,
      { ...guardedWork[0], calls: guardedWork[0].calls.toReversed() },
      ...guardedWork.slice(1),
      ...ending,
    ],
    report: { ...wholeScript, tool_failures: 2, approvals_requested: 2 },
  },
];

/** Keeps the spans that it is sent, so that they can be sent on in other batches and orders. */
async function startCollector() {
  const groups = [];
  const server = createServer(async (request, response) => {
    groups.push(...decodeRequest("traces", await buffer(request)).resourceSpans);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const requests = () =>
    groups.flatMap(({ resource, scopeSpans }) =>
      scopeSpans.flatMap(({ scope, spans }) =>
        spans.map((span) => ({ resourceSpans: [{ resource, scopeSpans: [{ scope, spans: [span] }] }] })),
      ),
    );
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close: () => server.close() };
}

/** Sends each request as the work of another session, in traces of its own. */
async function replay(requests: object[], from: string, to: string, tracePrefix: string) {
  for (const request of requests) {
    const body = JSON.stringify(request)
      .replaceAll(from, to)
      .replace(/"traceId":"../g, `"traceId":"${tracePrefix}`);
    const headers = { "content-type": "application/json" };
    expect(await (await fetch(`${scene.url}/v1/traces`, { method: "POST", headers, body })).json()).toEqual(
      {},
    );
  }
}

describe.each(frameworks.map((framework, index) => ({ ...framework, id: `run${index}` })))(
  "$name",
  (framework) => {
    const { id, program, script = [...fileWork, ...guardedWork, ...ending] } = framework;
    const hasSubagent = !program.endsWith("own-loop.ts");
    let exchanges = [];

    async function run(sessionId: string, endpoint: string) {
      await writeFile(join(scene.project, "a.txt"), "alpha");
      await writeFile(join(scene.project, "x.tmp"), "");
      const model = await scene.model(script);
      const { stdout } = await scene.run("node", [join(root, "examples", program), sessionId, ...prompts], {
        OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
        OPENAI_BASE_URL: model.url,
        OPENAI_API_KEY: "dummy",
        LANGSMITH_TRACING: "false",
        ...framework.env,
      });
      expect(stdout).toBe("Done.\nYou are welcome.\n");
      return model.exchanges;
    }

    beforeAll(async () => {
      exchanges = await run(`${id}-live`, scene.url);
      const collector = await startCollector();
      await run(`${id}-kept`, collector.url).finally(collector.close);
      const requests = collector.requests();
      await replay(requests, `${id}-kept`, `${id}-singly`, "aa");
      await replay([...requests.toReversed(), ...requests], `${id}-kept`, `${id}-reversed`, "bb");
    });

    const bySubagent = ({ messages }) => messages[0].text === "You look things up.";
    const own = () => exchanges.filter((exchange) => !bySubagent(exchange));
    const subagentOf = async (sessionId: string) =>
      (await scene.events(sessionId)).find(({ data }) => data.subagentSessionId)?.data.subagentSessionId;

    it.each(["live", "singly", "reversed"])("counts what the script did, with spans sent %s", async (way) => {
      const files = hasSubagent ? { files_modified: ["b.txt", "x.tmp"] } : {};
      expect(await scene.report(`${id}-${way}`)).toMatchObject({
        ...files,
        ...framework.report,
        ...billed(own()),
      });
      const said = (await scene.events(`${id}-${way}`))
        .filter(({ type }) => type === "agent.message")
        .map(({ data }) => data.content);
      expect(said.sort()).toEqual(
        own()
          .flatMap(({ reply }) => reply.text ?? [])
          .sort(),
      );

      const { sessions } = await scene.get("/sessions?limit=100");
      const children = sessions.filter((session) => session.id.startsWith(`${id}-${way}.`));
      expect(children).toHaveLength(hasSubagent ? 1 : 0);
      for (const child of children) {
        const expected = {
          user_messages: 0,
          tool_calls: 1,
          tool_results: 1,
          ...billed(exchanges.filter(bySubagent)),
        };
        expect(await scene.report(child.id)).toMatchObject(expected);
      }
    });

    /** What the model was sent, as far as the spans hold it. */
    async function recorded(sessionId: string, sent) {
      const context = await scene.context(sessionId);
      return sent.map(({ messages }) => ({
        messages: messages.map((message, index) =>
          message.role === "result" && message.text === framework.unrecorded ? context[index] : message,
        ),
      }));
    }

    it.each(["live", "singly"])("has the context of each model call, with spans sent %s", async (way) => {
      await scene.expectContexts(`${id}-${way}`, await recorded(`${id}-${way}`, own()));
      if (hasSubagent)
        await scene.expectContexts(await subagentOf(`${id}-${way}`), exchanges.filter(bySubagent));
    });

    it("ends with the same context when the spans came in reverse", async () => {
      // `context` marks a failure with "Error: " unless it is known to be the very text that the model saw.
      const unmarked = async (way: string) =>
        JSON.stringify(await scene.context(`${id}-${way}`), null, 1).replaceAll("Error: ", "");
      expect(await unmarked("reversed")).toBe(await unmarked("live"));
    });

    it("stores what each tool got and gave, and no duration that was not measured", async () => {
      const events = await scene.events(`${id}-live`);
      const calls = events.filter(({ type }) => type === "tool.call");
      const asked = own().flatMap(({ reply }) => reply.calls ?? []);
      expect(calls.map(({ data }) => ({ id: data.callId, name: data.tool, input: data.params }))).toEqual(
        asked,
      );
      const results = events.filter(({ type }) => type === "tool.result");
      expect(results.find(({ data }) => data.toolCallId === calls[0].id).data.result).toBe("alpha");
      expect(results.map(({ data }) => data.duration_ms)).not.toContain(0);
      for (const { seq, data } of results)
        expect(calls.find((one) => one.id === data.toolCallId).seq).toBeLessThan(seq);
    });

    it("finds no difference between two runs", async () => {
      expect(await scene.trajectory("session", "diff", `${id}-live`, `${id}-singly`)).toMatch(
        /^Both lines are the same/,
      );
    });
  },
);

it.each(["vercel-ai", "openai-agents", "langgraph"])("type-checks the %s example", async (example) => {
  const { stdout } = await scene.run(join(root, "node_modules/.bin/tsc"), [
    "--project",
    join(root, "examples", example),
  ]);
  expect(stdout).toBe("");
});

it("each run opens in the viewer as its story", () => scene.expectStories(/-live$/));
