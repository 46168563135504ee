/** The spans of one small run, shaped as the Vercel AI SDK shapes them, in the order in which they end. */
import { nanos, span, tokens } from "./telemetry.ts";

export const text = (content: string) => ({ type: "text", content });
export const ask = (id: string | undefined, name: string, args: object) => ({
  type: "tool_call",
  id,
  name,
  arguments: args,
});
export const reply = (id: string | undefined, response: unknown) => ({
  type: "tool_call_response",
  id,
  response,
});
export const message = (role: string, ...parts: object[]) => ({ role, parts });

/** `place` is the trace, the span, its parent, and its start and end. */
export const timed = ([trace, id, parent, start, end]: number[], attributes: object, fields = {}) =>
  span(
    trace,
    id,
    parent,
    { "session.id": "run", ...attributes },
    { startTimeUnixNano: nanos(start), endTimeUnixNano: nanos(end), ...fields },
  );

export const chat = (input: object[], output: object[], system = "Be brief.") => ({
  "gen_ai.operation.name": "chat",
  "gen_ai.system_instructions": JSON.stringify([text(system)]),
  "gen_ai.input.messages": JSON.stringify(input),
  "gen_ai.output.messages": JSON.stringify([message("assistant", ...output)]),
  ...tokens(10, 1),
});

const agent = (input: object[], output: object[], calls: number, system?: string) => ({
  ...chat(input, output, system),
  "gen_ai.operation.name": "invoke_agent",
  ...tokens(10 * calls, calls),
});

export const tool = ({ id, name, arguments: args }, result?: string) => ({
  "gen_ai.operation.name": "execute_tool",
  "gen_ai.tool.name": name,
  ...(id && { "gen_ai.tool.call.id": id }),
  "gen_ai.tool.call.arguments": JSON.stringify(args),
  ...(result && { "gen_ai.tool.call.result": JSON.stringify(result) }),
});

const step = { "gen_ai.operation.name": "agent_step" };
const prompt = message("user", text("Tidy up."));
const [write, read, remove] = [
  ask("c1", "write_file", { path: "a.md" }),
  ask("c2", "read_file", { path: "gone.md" }),
  ask("c3", "delete_file", { path: "b.md" }),
];
const first = [text("Working."), write, read];
const results = [reply("c1", "Wrote it."), reply("c2", "Error: no such file")];
const history = [prompt, message("assistant", ...first), message("tool", ...results)];
const request = { type: "tool_approval_request", approval_id: "p1", tool_call_id: "c3" };
const refusal = { type: "tool_approval_response", approval_id: "p1", approved: false };
const decided = [
  ...history,
  message("assistant", text("One more."), remove, request),
  message("tool", refusal),
];

/** Two parallel calls of which one fails, then a call that is refused, and the answer in a second trace. */
export const guardedRun = [
  timed([1, 3, 2, 10, 20], chat([prompt], first)),
  timed([1, 4, 2, 30, 40], tool(write, "Wrote it.")),
  timed([1, 5, 2, 30, 45], tool(read), { status: { code: 2, message: "no such file" } }),
  timed([1, 2, 1, 10, 50], step),
  timed([1, 7, 6, 60, 70], chat(history, [text("One more."), remove])),
  timed([1, 6, 1, 60, 75], step),
  timed([1, 1, 0, 0, 80], agent([prompt], [...first, ...results, text("One more."), remove, request], 2)),
  timed(
    [2, 2, 1, 110, 120],
    chat([...decided, message("tool", reply("c3", { denied: true }))], [text("Done.")]),
  ),
  timed([2, 1, 0, 100, 130], agent(decided, [text("Done.")], 1)),
];

const research = ask("c4", "research", { input: "Why?" });
const again = message("user", text("Find out why."));
const question = message("user", text("Why?"));

/** A tool that runs a subagent. */
export const delegatingRun = [
  timed([3, 3, 2, 210, 220], chat([again], [research])),
  timed([3, 6, 5, 240, 250], chat([question], [text("Because.")], "Look it up.")),
  timed([3, 5, 4, 235, 255], agent([question], [text("Because.")], 1, "Look it up.")),
  timed([3, 4, 2, 230, 260], tool(research, "Because.")),
  timed([3, 2, 1, 210, 265], step),
  timed(
    [3, 7, 1, 270, 280],
    chat(
      [again, message("assistant", research), message("tool", reply("c4", "Because."))],
      [text("That is why.")],
    ),
  ),
  timed([3, 1, 0, 200, 290], { "gen_ai.operation.name": "invoke_agent" }),
];

/** Spans that release 0.1.0 read wrongly or not at all. */
export const misreadSpans = [
  timed([4, 1, 0, 300, 310], {
    ...tokens(5, 1),
    "ai.response.providerMetadata": JSON.stringify({
      anthropic: { usage: { input_tokens: 5, cache_creation_input_tokens: 100 } },
    }),
  }),
  timed([5, 1, 0, 320, 330], { "gen_ai.tool.name": "write_file", tool_arguments: '{"path":"unnamed.md"}' }),
  timed([6, 1, 0, 340, 350], { ...tool(ask("c5", "search", {})), "gen_ai.tool.status": "error" }),
  timed([6, 2, 0, 350, 355], tool(ask("e1", "(merged tools)", {}))),
  timed(
    [7, 2, 1, 360, 370],
    chat([message("user", text("Last."))], [ask("c6", "write_file", { path: "bare.md" })]),
  ),
  timed([7, 3, 1, 380, 390], {
    "openinference.span.kind": "TOOL",
    "tool.name": "write_file",
    "input.value": "bare.md",
  }),
  timed([8, 1, 0, 400, 410], chat([], [ask("c7", "delete_file", { path: "kept.md" })])),
  timed(
    [9, 1, 0, 420, 430],
    { "openinference.span.kind": "TOOL", "tool.name": "delete_file" },
    { status: { code: 2, message: "Tool execution for c7 was manually rejected by user." } },
  ),
];
