import { limits, secondMs } from "@trajectory/core";
import { type Listener, Listeners } from "@trajectory/core/access";
import { writingRoles } from "@trajectory/core/auth";
import { describeSession } from "@trajectory/core/derived";
import { eventIdSchema, nameSchema } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json, type Reply } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { sessionParams } from "../schemas/requests.ts";

const path = "/v1/sessions/{id}/listener";
const holder = eventIdSchema.describe("Any id that is unique to the process that listens.");

const answerSchema = z.object({
  sessionId: z.string(),
  listener: z
    .object({
      agent: z.string(),
      actor: z.string(),
      since: z.number().describe("It takes the messages that were received at this time or later."),
      until: z.number().describe("When its lease ends, unless it is renewed."),
      forks: z.boolean(),
    })
    .nullable()
    .describe("null if no agent is known to listen. One that takes no lease may still answer."),
});
const responses = { 200: { description: "Who listens now.", schema: answerSchema } };

export function listenerRoutes(runtime: Runtime): Route[] {
  const listeners = new Listeners(runtime.backends);
  const answer = (sessionId: string, listener: Listener | undefined): Reply =>
    json({ sessionId, listener: listener ?? null });
  return [
    route({
      method: "get",
      path,
      operationId: "getListener",
      summary: "See whether an agent takes this session's messages",
      description: "For a fork, that may be the agent that listens to its parent.",
      params: sessionParams,
      responses,
      async handle({ params, caller }) {
        const head = await runtime.log.open(params.id, caller);
        const { relation, parentId } = await describeSession(runtime, head);
        return answer(params.id, await listeners.find(head, (relation === "fork" && parentId) || undefined));
      },
    }),
    route({
      method: "put",
      path,
      operationId: "listen",
      summary: "Say that an agent takes this session's messages",
      description: `It holds for ${limits.listenerLeaseMs / secondMs} seconds, so repeat it. 409 while another holder listens.`,
      roles: writingRoles,
      params: sessionParams,
      body: z.strictObject({
        holder,
        agent: nameSchema,
        forks: z.boolean().default(false).describe("It also answers in this session's forks."),
      }),
      responses,
      handle: async ({ params, body, caller }) =>
        answer(params.id, await listeners.listen(await runtime.log.open(params.id, caller), caller, body)),
    }),
    route({
      method: "delete",
      path,
      operationId: "stopListening",
      summary: "Say that an agent no longer takes this session's messages",
      roles: writingRoles,
      params: sessionParams,
      query: z.object({ holder }),
      responses,
      async handle({ params, query, caller }) {
        const head = await runtime.log.open(params.id, caller);
        await listeners.stop(head, caller, query.holder);
        return answer(params.id, await listeners.find(head, undefined));
      },
    }),
  ];
}
