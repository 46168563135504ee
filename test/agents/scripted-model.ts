/** A model that answers from a script, over OpenAI's Responses and Chat Completions APIs, streamed or not. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Message, messagesOf } from "./messages.ts";

export interface Call {
  id: string;
  name: string;
  /** An object for a function. A string is the input of a free-form tool, which only the Responses API has. */
  input: object | string;
  namespace?: string;
}

export interface Reply {
  text?: string;
  reasoning?: string;
  calls?: Call[];
  /** Answer with this HTTP error instead, and bill nothing. */
  status?: number;
}

export interface Usage {
  input_tokens: number;
  cache_read_tokens: number;
  output_tokens: number;
}

export interface ModelRequest {
  path: string;
  body: Record<string, unknown>;
  /** What the model was sent, in one shape for both APIs. */
  messages: Message[];
  /** The names of the tools on offer. */
  tools: string[];
}

export type Exchange = ModelRequest & { reply: Reply; usage: Usage };

/** Replies in order, or a function for agents whose requests do not come in a fixed order. */
export type Script = Reply[] | ((request: ModelRequest) => Reply | Promise<Reply>);

export async function startModel(script: Script) {
  const exchanges: Exchange[] = [];
  let count = 0;
  const server = createServer(async (incoming, response) => {
    const fail = (status: number, message: string) =>
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ error: { message, type: "invalid_request_error" } }));
    const path = incoming.url ?? "";
    const api = path.endsWith("/responses") ? responses : path.endsWith("/chat/completions") && chat;
    if (!api || incoming.method !== "POST") return fail(404, `The scripted model has no ${path}.`);

    const body = await json(incoming);
    const tools = (body.tools ?? []).flatMap((tool) => tool.tools ?? tool);
    const request = {
      path,
      body,
      messages: messagesOf(body),
      tools: tools.map((tool) => tool.function?.name ?? tool.name ?? tool.type),
    };
    const number = ++count;
    const reply = Array.isArray(script) ? script[number - 1] : await script(request);
    if (!reply) return fail(400, `The script has no reply to request ${number}.`);
    // Every request is billed differently, so that one counted twice cannot make up for one that is missed.
    const billed = reply.status ? 0 : number;
    const usage = { input_tokens: billed * 101, cache_read_tokens: billed * 11, output_tokens: billed * 7 };
    const exchange = { ...request, reply, usage };
    exchanges.push(exchange);
    if (reply.status) return fail(reply.status, "The script fails this request.");

    const { whole, events } = api(exchange, number);
    if (!body.stream)
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(whole));
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    exchanges,
    close: () => void server.close().closeAllConnections(),
  };
}

export type ScriptedModel = Awaited<ReturnType<typeof startModel>>;

/** What the model billed for these exchanges, under the report's names. */
export function billed(exchanges: Exchange[]): Usage {
  const sum = (name: keyof Usage) => exchanges.reduce((total, { usage }) => total + usage[name], 0);
  return {
    input_tokens: sum("input_tokens"),
    cache_read_tokens: sum("cache_read_tokens"),
    output_tokens: sum("output_tokens"),
  };
}

function responses({ body, reply, usage }: Exchange, number: number) {
  const output = [];
  if (reply.reasoning) {
    const summary = [{ type: "summary_text", text: reply.reasoning }];
    output.push({ type: "reasoning", id: `rs_${number}`, summary });
  }
  if (reply.text) {
    const content = [{ type: "output_text", text: reply.text, annotations: [] }];
    output.push({ type: "message", id: `msg_${number}`, role: "assistant", status: "completed", content });
  }
  for (const { id, name, input, namespace } of reply.calls ?? []) {
    const call = { call_id: id, name, namespace, status: "completed" };
    output.push(
      typeof input === "string"
        ? { type: "custom_tool_call", id: `ctc_${id}`, ...call, input }
        : { type: "function_call", id: `fc_${id}`, ...call, arguments: JSON.stringify(input) },
    );
  }
  const opened = { id: `resp_${number}`, object: "response", created_at: unixSeconds(), model: body.model };
  const whole = {
    ...opened,
    instructions: body.instructions,
    status: "completed",
    output,
    usage: {
      input_tokens: usage.input_tokens,
      input_tokens_details: { cached_tokens: usage.cache_read_tokens },
      output_tokens: usage.output_tokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.input_tokens + usage.output_tokens,
    },
  };
  const events = [
    { type: "response.created", response: { ...opened, status: "in_progress", output: [] } },
    ...output.flatMap(itemEvents),
    { type: "response.completed", response: whole },
  ];
  return {
    whole,
    events: events.map(
      (event, sequence_number) =>
        `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number })}\n\n`,
    ),
  };
}

function itemEvents(item, output_index: number) {
  const place = { item_id: item.id, output_index };
  const [empty, delta] =
    item.type === "message"
      ? [
          { content: [] },
          { type: "response.output_text.delta", content_index: 0, delta: item.content[0].text },
        ]
      : item.type === "function_call"
        ? [{ arguments: "" }, { type: "response.function_call_arguments.delta", delta: item.arguments }]
        : [];
  return [
    { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
    ...(delta ? [{ ...delta, ...place }] : []),
    { type: "response.output_item.done", output_index, item },
  ];
}

function chat({ body, reply, usage: tokens }: Exchange, number: number) {
  const calls = reply.calls?.map(({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const message = { role: "assistant", content: reply.text ?? null, reasoning_content: reply.reasoning };
  const finish_reason = calls?.length ? "tool_calls" : "stop";
  const usage = {
    prompt_tokens: tokens.input_tokens,
    prompt_tokens_details: { cached_tokens: tokens.cache_read_tokens },
    completion_tokens: tokens.output_tokens,
    total_tokens: tokens.input_tokens + tokens.output_tokens,
  };
  const head = { id: `chatcmpl-${number}`, created: unixSeconds(), model: body.model };
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    ...(calls ?? []).map((call, index) => ({
      choices: [{ index: 0, delta: { tool_calls: [{ index, ...call }] }, finish_reason: null }],
    })),
    { choices: [{ index: 0, delta: {}, finish_reason }], usage },
  ].map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
  const choices = [{ index: 0, message: { ...message, tool_calls: calls }, finish_reason }];
  return {
    whole: { ...head, object: "chat.completion", choices, usage },
    events: [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`),
  };
}

const unixSeconds = () => Math.floor(Date.now() / 1000);
