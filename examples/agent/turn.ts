import type { Recorder, SessionHandle } from "dsh-trajectory";
import type { Model, ToolCall } from "./model.ts";
import { needsApproval, type Params, runTool, toolDefinitions } from "./tools.ts";

const stepsMax = 20;

export interface Agent {
  model: Model;
  folder: string;
  session: SessionHandle;
  recorder: Recorder;
  log: (line: string) => void;
}

/**
 * Works until the model answers, and returns the last `seq` that the model saw. The log is the agent's
 * only memory, which is why it goes on correctly after a fork, a restore or a restart.
 */
export async function takeTurn(agent: Agent): Promise<number> {
  const { model, session, recorder } = agent;
  for (let step = 0; step < stepsMax; step++) {
    if (!(await recorder.flush())) throw new Error("The session's log cannot be written.");
    const { eventId, seq } = await session.getState();
    const { messages } = await session.getContext({ format: "openai", at: eventId });
    const { content, reasoning, calls, usage } = await model.complete(messages, toolDefinitions);

    // Whoever waits in `send` takes the next agent.message for the answer, so remarks on the way are thinking.
    const thinking = [reasoning, calls.length > 0 && content].filter(Boolean).join("\n\n");
    if (thinking) recorder.record({ type: "agent.thinking", data: { content: thinking } });
    const cost = { model: model.name, usage };
    if (calls.length === 0) {
      recorder.record({ type: "agent.message", data: { content, ...cost } });
      agent.log(`${session.id} answers: ${JSON.stringify(content)}`);
      return seq;
    }
    for (const [index, call] of calls.entries()) await callTool(agent, call, index === 0 ? cost : {});
  }
  throw new Error(`The model gave no answer in ${stepsMax} steps.`);
}

async function callTool(agent: Agent, call: ToolCall, cost: object): Promise<void> {
  const { recorder, folder } = agent;
  const { name: tool, arguments: written } = call.function;
  const params = parseParams(written);
  const toolCallId = recorder.record({
    type: "tool.call",
    data: { tool, params: params ?? written, ...cost },
  });
  let startedAt = Date.now();
  let outcome: { status: "success" | "error"; result: unknown };
  try {
    if (!params) throw new Error("The arguments are not a JSON object.");
    if (needsApproval(tool, params)) {
      agent.log(
        `${agent.session.id} asks to write ${JSON.stringify(params.path)}: see \`trajectory approval list\``,
      );
      const verdict = await recorder.requestApproval({ tool, params, riskLevel: "high", toolCallId });
      startedAt = Date.now();
      if (!verdict.allowed) throw new Error(`Denied by ${verdict.decidedBy}. ${verdict.reason ?? ""}`.trim());
    }
    outcome = { status: "success", result: await runTool(folder, tool, params) };
  } catch (error) {
    outcome = { status: "error", result: (error as Error).message };
  }
  recorder.record({
    type: "tool.result",
    data: { toolCallId, ...outcome, duration_ms: Date.now() - startedAt },
  });
}

function parseParams(written: string): Params | undefined {
  try {
    const value: unknown = JSON.parse(written);
    return typeof value === "object" && value !== null ? (value as Params) : undefined;
  } catch {
    return undefined;
  }
}
