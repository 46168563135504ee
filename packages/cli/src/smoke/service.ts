import { equal, match, ok, rejects } from "node:assert/strict";
import { text } from "node:stream/consumers";
import { DSHClient } from "@trajectory/sdk";
import type { Check } from "./run.ts";

const anonymous = ({ baseUrl }: DSHClient): DSHClient => new DSHClient({ baseUrl, apiKey: "" });

export const serviceChecks: Check[] = [
  {
    name: "health, the OpenAPI document and the viewer need no key",
    async run({ admin }) {
      const visitor = anonymous(admin);
      await visitor.request("GET", "/health");
      ok("/v1/sessions" in (await visitor.request<{ paths: object }>("GET", "/openapi.json")).paths);
      match(await text(visitor.download("/")), /<html/i);
    },
  },
  {
    name: "everything else needs a key with the right role, unless auth is off",
    async run({ admin, agent, agentKeyId }) {
      if (!agentKeyId) return match(new URL(admin.baseUrl).hostname, /^(127\.0\.0\.1|localhost|\[::1\])$/);
      await rejects(anonymous(admin).listSessions().next(), { status: 401 });
      await rejects(agent.listKeys().next(), { status: 403 });
    },
  },
  {
    name: "OTLP traces become events",
    async run({ agent, sessionId, startedAt }) {
      const id = `${sessionId}-otlp`;
      const attributes = Object.entries({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "search",
        "gen_ai.conversation.id": id,
      }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
      const time = `${startedAt}000000`;
      const span = {
        traceId: "1".repeat(32),
        spanId: "2".repeat(16),
        name: "execute_tool search",
        attributes,
      };
      const spans = [{ ...span, startTimeUnixNano: time, endTimeUnixNano: time }];
      await agent.request("POST", "/v1/traces", { body: { resourceSpans: [{ scopeSpans: [{ spans }] }] } });
      equal((await agent.session(id).getReport()).tool_calls, 1);
    },
  },
];
