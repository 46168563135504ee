import { hash } from "node:crypto";
import { newId, TrajectoryError } from "@trajectory/core";
import { checkAppend, writingRoles } from "@trajectory/core/auth";
import { describeSession, isCurrentAt } from "@trajectory/core/derived";
import { anyObjectSchema, eventIdSchema, sessionIdSchema } from "@trajectory/core/events";
import { jsonFile } from "@trajectory/core/exports";
import { sessionNotFound } from "@trajectory/core/log";
import type { Commit } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { needsJob } from "../long-work.ts";
import type { AppOptions } from "../options.ts";
import { accepted, json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { fileElsewhere, jobStarted } from "../schemas/outcomes.ts";
import { readableParams, sessionParams, wholeNumber } from "../schemas/requests.ts";
import { appendResultSchema, listOf } from "../schemas/responses.ts";
import { sessionSchema } from "../schemas/sessions.ts";
import { sendFile } from "../send-file.ts";

/** The ids of a fork and of its `session.forked`. The same seed gives the same ids, so a retry finds its own fork. */
function forkIds(seed: string[]): { sessionId: string; eventId: string } {
  const digest = hash("sha256", JSON.stringify(seed), "hex");
  return { sessionId: `sess_${digest.slice(0, 24)}`, eventId: `evt_${digest.slice(24, 48)}` };
}

const fork = (runtime: Runtime, options: AppOptions): Route =>
  route({
    method: "post",
    path: "/v1/sessions/{id}/fork",
    operationId: "forkSession",
    summary: "Fork a session",
    description:
      "Makes a new session of this one's records up to an event, byte for byte, and a session.forked. " +
      "The fork is in its parent's project, and its maker and its parent's owner may both append to it. " +
      "A session.forked that a client posts is only a claim, and shows as the relation claimed_fork.",
    roles: writingRoles,
    params: sessionParams,
    body: z.strictObject({
      afterEvent: eventIdSchema,
      id: sessionIdSchema.nullish(),
      idempotencyKey: eventIdSchema
        .nullish()
        .describe(
          "Any unique id. The same request with the same key answers with the fork that it first made.",
        ),
    }),
    responses: { 201: { description: "The new session.", schema: sessionSchema }, 202: jobStarted },
    async handle({ params, body, caller }) {
      const { actor } = caller;
      const { log, jobs, backends } = runtime;
      const parent = await log.open(params.id, caller);
      const after = await log.indexes.require(parent, body.afterEvent);
      const key = body.idempotencyKey ?? newId("key", backends.random);
      const derived = forkIds([actor, params.id, body.afterEvent, key]);
      const ids = { ...derived, sessionId: body.id ?? derived.sessionId };
      if (needsJob(options, parent, after.seq)) {
        return accepted(
          await jobs.start(
            "session.fork",
            { ...ids, parentId: params.id, afterEvent: body.afterEvent },
            actor,
          ),
        );
      }
      const head = await log.fork({ ...ids, parent, after, actor });
      return json(await describeSession(runtime, head), 201, { location: `/v1/sessions/${ids.sessionId}` });
    },
  });

const restore = ({ log }: Runtime): Route =>
  route({
    method: "post",
    path: "/v1/sessions/{id}/restore",
    operationId: "restoreSession",
    summary: "Restore a session",
    description:
      "Appends a session.restored. Nothing is deleted: what came after the event is marked restoredAway. " +
      "Restoring to such an event brings its line back. Posting a session.restored does the same as this route.",
    roles: writingRoles,
    params: sessionParams,
    body: z.strictObject({
      toEvent: eventIdSchema,
      id: eventIdSchema.nullish().describe("The new event's id, which makes a retry safe."),
      expectedSeq: z
        .int()
        .min(0)
        .nullish()
        .describe("Refuse with a 409 unless the head is still at this seq."),
    }),
    responses: { 200: { description: "The event is stored.", schema: appendResultSchema } },
    async handle({ params: { id: sessionId }, body: { id, toEvent, expectedSeq }, caller }) {
      const type = "session.restored";
      const guard = (head: Commit | undefined): void => {
        if (!head) throw sessionNotFound(sessionId);
        checkAppend(caller, head, [type]);
      };
      const events = [{ id: id ?? undefined, type, toEvent, dataJson: JSON.stringify({ toEvent }) } as const];
      return json(
        await log.append({ sessionId, caller, events, guard, expectedSeq: expectedSeq ?? undefined }),
      );
    },
  });

async function listedSnapshots({ config, catalog }: Runtime, head: Commit): Promise<number[]> {
  const entry = config.storage.snapshots.enabled ? await catalog.get(head.sessionId) : undefined;
  // After an erasure, none is shown until all have been made again.
  const outdated = !entry || (head.lastErasure && (entry.rebuilding || !isCurrentAt(head, entry)));
  return outdated ? [] : (entry.snapshots ?? []);
}

const listSnapshots = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/snapshots",
    operationId: "listSnapshots",
    summary: "List a session's snapshots",
    params: readableParams,
    responses: {
      200: {
        description: "The snapshots that are kept, oldest first.",
        schema: listOf("snapshots", z.object({ seq: z.int() })),
      },
    },
    async handle({ params, caller }) {
      const seqs = await listedSnapshots(runtime, await runtime.log.open(params.id, caller));
      return list("snapshots", { items: seqs.map((seq) => ({ seq })) });
    },
  });

const getSnapshot = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/snapshots/{seq}",
    operationId: "getSnapshot",
    summary: "Get a snapshot",
    params: readableParams.extend({ seq: wholeNumber(1) }),
    responses: {
      200: { description: "The snapshot, as docs/formats.md describes it.", schema: anyObjectSchema },
      303: fileElsewhere,
    },
    async handle({ params: { id, seq }, caller }) {
      const head = await runtime.log.open(id, caller);
      const snapshot = await runtime.snapshots.get(id, seq);
      if (snapshot && isCurrentAt(head, snapshot))
        return sendFile(
          runtime,
          id,
          jsonFile(`${id}-snapshot-${seq}.json`, async () => snapshot),
        );
      throw new TrajectoryError(
        "not_found",
        "snapshot_not_found",
        `No snapshot of ${id} at seq ${seq} is kept. The state route replays any event.`,
      );
    },
  });

export const historyRoutes = (runtime: Runtime, options: AppOptions): Route[] => [
  fork(runtime, options),
  restore(runtime),
  listSnapshots(runtime),
  getSnapshot(runtime),
];
