import { expect } from "vitest";

const toolName = /^[a-zA-Z0-9_-]{1,64}$/;

function expectWellFormed(value) {
  if (typeof value === "string") expect(value.isWellFormed()).toBe(true);
  else for (const part of Object.entries(value ?? {}).flat()) expectWellFormed(part);
}

/** What the Chat Completions API demands of `messages`. */
function openai({ messages }) {
  const seen = new Set();
  let unanswered = [];
  for (const message of messages) {
    if (message.role === "tool") {
      expect(unanswered).toContain(message.tool_call_id);
      unanswered = unanswered.filter((id) => id !== message.tool_call_id);
    } else expect(unanswered).toEqual([]);
    if (!message.tool_calls) {
      expect(message.content).toMatch(/\S/);
      continue;
    }
    expect(message.role).toBe("assistant");
    expect(message.tool_calls.length).toBeGreaterThan(0);
    expect(message.tool_calls.length).toBeLessThanOrEqual(128);
    for (const { id, function: called } of message.tool_calls) {
      expect(id).toMatch(/^.{1,40}$/);
      expect(seen.has(id)).toBe(false);
      expect(called.name).toMatch(toolName);
      expect(JSON.parse(called.arguments)).toBeTypeOf("object");
      seen.add(id);
      unanswered.push(id);
    }
  }
  expect(unanswered).toEqual([]);
  expectWellFormed(messages);
}

/** What the Messages API demands of `messages`. */
function anthropic({ messages }) {
  const seen = new Set();
  let uses = [];
  for (const [at, { role, content }] of messages.entries()) {
    expect(role).toBe(at % 2 === 0 ? "user" : "assistant");
    expect(content.length).toBeGreaterThan(0);
    expect(content.slice(0, uses.length).map((block) => block.tool_use_id)).toEqual(uses);
    expect(content.filter(({ type }) => type === "tool_result")).toHaveLength(uses.length);
    uses = [];
    for (const block of content) {
      if (block.type !== "tool_use") {
        expect(block.text ?? block.content).toMatch(/\S/);
        continue;
      }
      expect([role, seen.has(block.id), Array.isArray(block.input)]).toEqual(["assistant", false, false]);
      expect(block.id).toMatch(/^[a-zA-Z0-9_-]+$/);
      expect(block.name).toMatch(toolName);
      expect(block.input).toBeInstanceOf(Object);
      seen.add(block.id);
      uses.push(block.id);
    }
  }
  expect(uses).toEqual([]);
  if (messages.at(-1)?.role === "assistant") expect(messages.at(-1).content.at(-1).text).toMatch(/\S$/);
  expectWellFormed(messages);
}

/** The AI SDK and the Responses API demand what Chat Completions does, in other shapes. */
function aiSdk({ messages }) {
  const asChat = ({ role, content }) => {
    if (role === "tool")
      return content.map(({ toolCallId, output }) => ({
        role,
        tool_call_id: toolCallId,
        content: output.value,
      }));
    expect(["user", "assistant"]).toContain(role);
    const calls = content
      .filter(({ type }) => type === "tool-call")
      .map(({ toolCallId, toolName, input }) => ({
        id: toolCallId,
        function: { name: toolName, arguments: JSON.stringify(input) },
      }));
    return { role, content: content[0].text, tool_calls: calls.length > 0 ? calls : undefined };
  };
  openai({ messages: messages.flatMap(asChat) });
}

function responses({ messages }) {
  const chat = [];
  for (const { type, call_id, output, ...item } of messages) {
    if (type === "message") chat.push(item);
    else if (type === "function_call_output")
      chat.push({ role: "tool", tool_call_id: call_id, content: output });
    else {
      if (!chat.at(-1)?.tool_calls) chat.push({ role: "assistant", tool_calls: [] });
      chat.at(-1).tool_calls.push({ id: call_id, function: item });
    }
  }
  openai({ messages: chat });
}

export const expectAccepted = (context) =>
  ({ openai, anthropic, "ai-sdk": aiSdk, responses })[context.format](context);
