import type { Caller } from "@trajectory/core/auth";
import { auditingRoles, mayRead } from "@trajectory/core/auth";
import { Ledger } from "@trajectory/core/ledger";
import { sessionNotFound } from "@trajectory/core/log";
import { headSchema, toBase64 } from "@trajectory/core/proof";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { leafPage, signedSize } from "../ledger-pages.ts";
import { json } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { hashesSchema, leavesQuery, leavesResponse } from "../schemas/ledger.ts";
import { readableParams } from "../schemas/requests.ts";

/** An auditor is answered from the ledger first: its leaves matter most when the log has lost the session. */
async function openLedger({ backends, log }: Runtime, sessionId: string, caller: Caller): Promise<Ledger> {
  const ledger = new Ledger(backends.ledger);
  if (auditingRoles.includes(caller.role) && (await ledger.lastLeafOf(sessionId))) return ledger;
  const head = await log.head(sessionId);
  if (head && mayRead(caller, head)) return ledger;
  throw sessionNotFound(sessionId);
}

const proofSchema = z.object({
  sessionId: z.string(),
  sealed: headSchema.nullable().describe("The last sealed head. Later events are unsealed."),
  sealedAt: z.int().nullable(),
  purged: z.boolean(),
  checkpoint: z.string().nullable(),
  size: z.int(),
  index: z.int().nullable(),
  leaf: z.string().nullable().describe("The session's last leaf."),
  inclusion: hashesSchema,
});

const getProof = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/proof",
    operationId: "getSessionProof",
    summary: "Get a session's last seal and its proof",
    params: readableParams,
    responses: { 200: { description: "The session under the newest checkpoint.", schema: proofSchema } },
    async handle({ params: { id }, caller }) {
      const ledger = await openLedger(runtime, id, caller);
      const { note = null, size = 0 } = (await ledger.checkpoint()) ?? {};
      const last = await ledger.lastLeafOf(id, size);
      const proof: z.output<typeof proofSchema> = {
        sessionId: id,
        sealed: last?.leaf.to ?? null,
        sealedAt: last?.leaf.time ?? null,
        purged: last?.leaf.type === "purge",
        checkpoint: note,
        size,
        index: last?.index ?? null,
        leaf: last?.text ?? null,
        inclusion: last ? toBase64(await ledger.inclusionProof(last.index, size)) : [],
      };
      return json(proof);
    },
  });

const listLeaves = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/leaves",
    operationId: "listSessionLeaves",
    summary: "List a session's leaves",
    params: readableParams,
    query: leavesQuery,
    responses: { 200: leavesResponse },
    async handle({ params: { id }, query, caller }) {
      const ledger = await openLedger(runtime, id, caller);
      const span = { start: Number(query.cursor ?? query.start), end: await signedSize(ledger, query.size) };
      return leafPage(ledger.leavesOf(id, span), query.limit);
    },
  });

export const sessionProofRoutes = (runtime: Runtime): Route[] => [getProof(runtime), listLeaves(runtime)];
