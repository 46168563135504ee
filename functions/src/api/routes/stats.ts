import { amountShape, costShape, modelCostSchema } from "@trajectory/core/cost";
import { statNames, teamStats } from "@trajectory/core/derived";
import { parsePeriod } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { periodQuery } from "../schemas/requests.ts";

const counts = z.object({
  ...Object.fromEntries(statNames.map((name) => [name, z.int()])),
  cache_write_tokens: z.number(),
  ...amountShape,
  erased_events: z
    .int()
    .optional()
    .describe(
      "Present if any were. Their failures, denials, tokens and cost are unknown, and are not counted.",
    ),
});
const by = (name: string): z.ZodType => z.array(counts.extend({ [name]: z.string() }));

export const statsRoutes = ({ backends, config }: Runtime): Route[] => [
  route({
    method: "get",
    path: "/v1/stats",
    operationId: "getStats",
    summary: "Get the team's statistics",
    description:
      "Of the sessions that the caller may read, for each UTC day that the period touches, by the events' own time.",
    query: z.object({
      ...periodQuery,
      project: z.string().optional(),
      actor: z.string().optional(),
    }),
    responses: {
      200: {
        description: "Counts and cost by day, project and actor, and cost by model.",
        schema: z
          .object({
            from: z.int().nullable(),
            to: z.int().nullable(),
            totals: counts,
            days: by("day"),
            projects: by("project"),
            actors: by("actor"),
            models: z.array(modelCostSchema),
            prices_as_of: costShape.prices_as_of,
          })
          .meta({ id: "Stats" }),
      },
    },
    handle: async ({ query, caller }) =>
      json(
        await teamStats(
          backends,
          caller,
          { ...query, ...parsePeriod(query, backends.clock.now()) },
          config.prices,
        ),
      ),
  }),
];
