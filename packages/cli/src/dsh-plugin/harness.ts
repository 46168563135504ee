/** The part of DeepSeek Harness that the plugin uses. The plugin imports nothing of the harness's, so it loads from anywhere. */
import type { JsonObject } from "@trajectory/core";

export interface HarnessSession {
  id: string;
  header: JsonObject;
  events: readonly JsonObject[];
}

export interface HarnessAgent {
  session: HarnessSession;
  followup(message: object): void;
}

export interface ToolExecution {
  callId: string;
  name: string;
  arguments: unknown;
  agent?: HarnessAgent;
  signal: AbortSignal;
}

type ToolDecision = { kind: string; reason?: string };
type ToolGate = (call: ToolExecution, next: () => Promise<ToolDecision>) => Promise<ToolDecision>;

export interface Harness {
  on(event: "session/created" | "session/disposed", listener: (session: HarnessSession) => void): void;
  on(event: "session/event", listener: (session: HarnessSession, row: JsonObject) => void): void;
  on(event: "tools/pre-execute", gate: ToolGate, options: { prepend: boolean }): void;
  /** What `start` returns is awaited when the harness shuts down. */
  effect(start: () => () => Promise<void>): void;
  get(service: "agentDefaultModel"): { currentSelection(): { provider: string; model: string } };
  get(service: "agents"): {
    get(sessionId: string): HarnessAgent | undefined;
    resume(options: object): Promise<{ agent: HarnessAgent }>;
  };
}
