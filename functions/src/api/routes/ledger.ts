import { TrajectoryError } from "@trajectory/core";
import { serviceActor } from "@trajectory/core/access";
import { auditingRoles } from "@trajectory/core/auth";
import { Ledger, SealClient, type SignedCheckpoint } from "@trajectory/core/ledger";
import { toBase64, VerifierKey } from "@trajectory/core/proof";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { leafPage, signedSize } from "../ledger-pages.ts";
import { json, respond } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { hashesSchema, leavesQuery, leavesResponse, sizeQuery } from "../schemas/ledger.ts";
import { wholeNumber } from "../schemas/requests.ts";

/** How long a request on a new deployment waits for the empty ledger to be signed. */
const firstCheckpointMsMax = 20_000;

/** On a new deployment this has the empty ledger signed, so that the key is known before the first seal. */
async function newestCheckpoint({ backends, jobs }: Runtime): Promise<SignedCheckpoint> {
  const ledger = new Ledger(backends.ledger);
  const found = await ledger.checkpoint();
  if (found) return found;
  await new SealClient(jobs, serviceActor, backends.clock.now() + firstCheckpointMsMax).signLedger();
  return (await ledger.checkpoint()) as SignedCheckpoint;
}

const getLedger = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/ledger",
    operationId: "getLedger",
    summary: "Get the newest checkpoint and the verifier key",
    description:
      "Keep the key apart from the service: one that is fetched along with a proof proves nothing.",
    responses: {
      200: {
        description: "The ledger as it was last signed.",
        schema: z.object({
          origin: z.string(),
          size: z.int(),
          root: z.string().describe("Base64."),
          signedAt: z.int(),
          checkpoint: z.string().describe("The C2SP signed note."),
          verifierKey: z.string(),
        }),
      },
    },
    async handle() {
      const { note, size, root, signedAt, verifierKey } = await newestCheckpoint(runtime);
      const origin = VerifierKey.parse(verifierKey).name;
      return json({ origin, size, root, signedAt, checkpoint: note, verifierKey });
    },
  });

const getCheckpoint = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/ledger/checkpoint",
    operationId: "getCheckpoint",
    summary: "Get the newest checkpoint as text",
    responses: { 200: { description: "A C2SP checkpoint.", contentTypes: ["text/plain"] } },
    handle: async () =>
      respond((await newestCheckpoint(runtime)).note, 200, { "content-type": "text/plain; charset=utf-8" }),
  });

const listLeaves = ({ backends }: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/ledger/leaves",
    operationId: "listLeaves",
    summary: "List the ledger's leaves",
    roles: auditingRoles,
    query: leavesQuery,
    responses: { 200: leavesResponse },
    async handle({ query }) {
      const ledger = new Ledger(backends.ledger);
      const size = await signedSize(ledger, query.size);
      const start = Number(query.cursor ?? query.start);
      return leafPage(ledger.leaves({ start, end: Math.min(size, start + query.limit + 1) }), query.limit);
    },
  });

function outOfRange(detail: string): TrajectoryError {
  return new TrajectoryError("invalid", "invalid_request", detail);
}

const getInclusion = ({ backends }: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/ledger/inclusion",
    operationId: "getInclusionProof",
    summary: "Prove that a leaf is in the ledger",
    query: z.object({ index: wholeNumber(0), size: sizeQuery }),
    responses: {
      200: {
        description: "The RFC 6962 audit path.",
        schema: z.object({ index: z.int(), size: z.int(), proof: hashesSchema }),
      },
    },
    async handle({ query: { index, size: wanted } }) {
      const ledger = new Ledger(backends.ledger);
      const size = await signedSize(ledger, wanted);
      if (index >= size) throw outOfRange(`index must be below the size, which is ${size}.`);
      return json({ index, size, proof: toBase64(await ledger.inclusionProof(index, size)) });
    },
  });

const getConsistency = ({ backends }: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/ledger/consistency",
    operationId: "getConsistencyProof",
    summary: "Prove that the ledger only grew",
    query: z.object({ from: wholeNumber(0).describe("An earlier size."), size: sizeQuery }),
    responses: {
      200: {
        description: "The RFC 6962 consistency proof.",
        schema: z.object({ from: z.int(), size: z.int(), proof: hashesSchema }),
      },
    },
    async handle({ query: { from, size: wanted } }) {
      const ledger = new Ledger(backends.ledger);
      const size = await signedSize(ledger, wanted);
      if (from > size) throw outOfRange(`from must be at most the size, which is ${size}.`);
      return json({ from, size, proof: toBase64(await ledger.consistencyProof(from, size)) });
    },
  });

export const ledgerRoutes = (runtime: Runtime): Route[] =>
  [getLedger, getCheckpoint, listLeaves, getInclusion, getConsistency].map((make) => make(runtime));
