import { limits } from "@trajectory/core";
import type { Caller } from "@trajectory/core/auth";
import { amountShape, costShape, modelCostSchema } from "@trajectory/core/cost";
import { denyOverdueIn, hasDeadlines } from "@trajectory/core/derived";
import { anyObjectSchema, eventIdSchema } from "@trajectory/core/events";
import { type FileRequest, sessionFile } from "@trajectory/core/exports";
import type { Commit } from "@trajectory/core/ports";
import { contextFormats, exportFormatNames, exportFormats } from "@trajectory/core/render";
import { auditReportSchema } from "@trajectory/core/report";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { needsJob } from "../long-work.ts";
import type { AppOptions } from "../options.ts";
import type { Reply } from "../respond.ts";
import { accepted } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { fileElsewhere, jobStarted } from "../schemas/outcomes.ts";
import { flag, readableParams } from "../schemas/requests.ts";
import { stateSchema } from "../schemas/sessions.ts";
import { type SendOptions, sendFile } from "../send-file.ts";

const at = eventIdSchema.optional().describe("An event's id. Defaults to the newest.");
const elsewhere = { 202: jobStarted, 303: fileElsewhere };

class SessionFiles {
  constructor(
    readonly runtime: Runtime,
    private readonly options: AppOptions,
  ) {}

  /** Opens a session for an answer that says what waits, so a request whose deadline has come is denied first. */
  async openSettled(sessionId: string, caller: Caller): Promise<Commit> {
    const { log, config } = this.runtime;
    const head = await log.open(sessionId, caller);
    if (!hasDeadlines(config)) return head;
    await denyOverdueIn(this.runtime, sessionId);
    return log.open(sessionId, caller);
  }

  async seqOf(head: Commit, eventId: string | undefined): Promise<number> {
    return eventId === undefined ? head.last : (await this.runtime.log.indexes.require(head, eventId)).seq;
  }

  async answer(head: Commit, caller: Caller, request: FileRequest, send?: SendOptions): Promise<Reply> {
    const { runtime } = this;
    const { sessionId } = head;
    // State at the head starts from a snapshot, so it is quick at any size.
    const quick = request.kind === "state" && request.seq === head.last;
    if (!quick && needsJob(this.options, head, "seq" in request ? request.seq : head.last)) {
      return accepted(await runtime.jobs.start("session.file", { sessionId, request }, caller.actor));
    }
    return sendFile(runtime, sessionId, sessionFile(runtime, head, request), send);
  }
}

const exportSession = (files: SessionFiles): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/export",
    operationId: "exportSession",
    summary: "Export a session",
    description:
      "json is an array of events as reads return them. jsonl is the exact records, which hash to the head. " +
      "markdown has a heading for each step, in UTC. csv is RFC 4180 with a byte-order mark, and a row for each event. " +
      "A cell that a spreadsheet would run as a formula starts with an apostrophe. Cells are never cut, so one may pass Excel's 32,767 characters.",
    params: readableParams,
    query: z.object({
      format: z.enum(exportFormatNames).default("json"),
      store: flag.describe("Answer 303 to a copy in S3, however small the file is."),
      pull: flag.describe("Record it in the trail as a pull."),
    }),
    responses: {
      200: {
        description: "The file.",
        contentTypes: Object.values(exportFormats).map(({ contentType }) => contentType),
      },
      ...elsewhere,
    },
    async handle({ params, query: { format, store, pull }, caller }) {
      const { log, trail } = files.runtime;
      const head = await log.open(params.id, caller);
      await trail.record({
        actor: caller.actor,
        name: pull ? "session.pulled" : "session.exported",
        details: { sessionId: params.id, format, seq: head.last },
      });
      return files.answer(head, caller, { kind: "export", format }, { store, attachment: true });
    },
  });

const report = (files: SessionFiles): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/report",
    operationId: "getReport",
    summary: "Get a session's audit report",
    params: readableParams,
    responses: { 200: { description: "The report.", schema: auditReportSchema }, ...elsewhere },
    handle: async ({ params, caller }) =>
      files.answer(await files.openSettled(params.id, caller), caller, { kind: "report" }),
  });

const runStarts = z
  .string()
  .regex(/^[1-9]\d{0,14}(,[1-9]\d{0,14})*$/, "must be seqs with commas between them, such as 2,14,40")
  .transform((text) => text.split(",").map(Number))
  .refine((seqs) => seqs.length <= limits.costRunsMax, `may name at most ${limits.costRunsMax} runs`)
  .refine((seqs) => seqs.every((seq, index) => seq > (seqs[index - 1] ?? 0)), "must be in ascending order");

const costSchema = z
  .object({
    ...costShape,
    models: z.array(modelCostSchema),
    runs: z.array(
      z.object({
        first_seq: z.int(),
        ...amountShape,
        models: z.array(z.string()),
        input_tokens: z.number(),
        output_tokens: z.number(),
        duration_ms: z.number(),
      }),
    ),
  })
  .meta({ id: "CostOfRuns" });

const cost = (files: SessionFiles): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/cost",
    operationId: "getCost",
    summary: "Price a session, and runs of its events",
    params: readableParams,
    query: z.object({
      at: at.describe("The last event that is counted. Defaults to the newest."),
      runs: runStarts.optional().describe("The first seq of each run. A run ends where the next begins."),
      turns: flag.describe("Take the session's turns as the runs. Each but the first begins at its prompt."),
      events: z
        .enum(["own", "line"])
        .default("own")
        .describe(
          "own counts what the report does. line counts the active line, with what a fork inherited.",
        ),
    }),
    responses: { 200: { description: "An estimate at list prices.", schema: costSchema }, ...elsewhere },
    async handle({ params, query: { at, runs = [], turns, events }, caller }) {
      const head = await files.runtime.log.open(params.id, caller);
      return files.answer(head, caller, {
        kind: "cost",
        seq: await files.seqOf(head, at),
        runs,
        turns,
        events,
      });
    },
  });

const state = (files: SessionFiles): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/state",
    operationId: "getState",
    summary: "Get the state at an event",
    params: readableParams,
    query: z.object({ at }),
    responses: {
      200: {
        description: "Config, pending approvals, calls with no result and counters.",
        schema: stateSchema,
      },
      ...elsewhere,
    },
    async handle({ params, query, caller }) {
      const head = await files.openSettled(params.id, caller);
      return files.answer(head, caller, { kind: "state", seq: await files.seqOf(head, query.at) });
    },
  });

const contextSchema = z
  .looseObject({ format: z.string(), messages: z.array(anyObjectSchema) })
  .meta({ id: "Context" });

const context = (files: SessionFiles): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/context",
    operationId: "getContext",
    summary: "Get the model context at an event",
    description:
      "Each result follows its call. A call with no result gets a stand-in, and is listed in closedCalls. " +
      "Names and ids that the API would refuse are rewritten. Thinking is left out, and attachments are only named. " +
      "The system prompt is the config's system, systemPrompt or system_prompt. All formats but openai give it as system.",
    params: readableParams,
    query: z.object({ at, format: z.enum(contextFormats).default("openai") }),
    responses: {
      200: {
        description: "The line that ends at the event, as messages for that API.",
        schema: contextSchema,
      },
      ...elsewhere,
    },
    async handle({ params, query, caller }) {
      const head = await files.runtime.log.open(params.id, caller);
      return files.answer(head, caller, {
        kind: "context",
        format: query.format,
        seq: await files.seqOf(head, query.at),
      });
    },
  });

export function sessionFileRoutes(runtime: Runtime, options: AppOptions): Route[] {
  const files = new SessionFiles(runtime, options);
  return [exportSession(files), report(files), cost(files), state(files), context(files)];
}
