import { limits } from "@trajectory/core";
import { eventTypeSchema, parsePeriod } from "@trajectory/core/events";
import { globProblem, regexProblem } from "@trajectory/core/patterns";
import type { Runtime } from "@trajectory/core/runtime";
import { type Hit, SearchCursors, searchTeam } from "@trajectory/core/search";
import { callOutcomes } from "@trajectory/core/session";
import * as z from "zod";
import { json } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { pageLimit, periodQuery, typeList } from "../schemas/requests.ts";
import { listOf, marked } from "../schemas/responses.ts";

/** Text of a query. `problemOf` says why it cannot be used, and sees only text of a bearable length. */
function text(
  charsMax: number,
  problemOf?: (value: string) => string | undefined,
): z.ZodOptional<z.ZodString> {
  return z
    .string()
    .max(charsMax, { error: `must be at most ${charsMax} characters long`, abort: true })
    .superRefine((value, context) => {
      const message = value.trim() === "" ? "holds nothing but white space" : problemOf?.(value);
      if (message) context.addIssue({ code: "custom", message });
    })
    .optional();
}

const conditions = ["q", "regex", "tool", "command", "path", "outcome", "type"] as const;

// A misspelt filter is refused, since ignoring it would give a wrong answer that looks right.
const searchQuery = z
  .strictObject({
    q: text(limits.queryCharsMax).describe("Text in the event's id or data, in any case."),
    regex: text(limits.queryCharsMax, regexProblem).describe("In RE2's syntax. (?-i) makes case matter."),
    tool: text(limits.nameCharsMax).describe("The name of the call's tool, in any case."),
    command: text(limits.queryCharsMax).describe("Text in a command line that the call runs, in any case."),
    path: text(limits.queryCharsMax, globProblem).describe(
      "A glob for a file that the call names. A relative one matches at any depth.",
    ),
    outcome: z
      .enum(callOutcomes, `must be one of ${callOutcomes.join(", ")}`)
      .optional()
      .describe("The call's."),
    type: typeList.optional().describe("A comma-separated list of types."),
    project: text(limits.nameCharsMax),
    owner: text(limits.queryCharsMax),
    ...periodQuery,
    limit: pageLimit(limits.listItemsDefault, limits.listItemsMax),
    cursor: text(limits.searchCursorCharsMax).describe(
      "The nextCursor of the page before, with the same filters.",
    ),
  })
  .refine((query) => conditions.some((name) => query[name]), {
    error: `there is nothing to search for: give at least one of ${conditions.join(", ")}`,
  });

const hitSchema = z
  .object({
    sessionId: z.string(),
    seq: z.int(),
    eventId: z.string(),
    type: eventTypeSchema,
    timestamp: z.int(),
    actor: z.string(),
    excerpt: z.string(),
    title: z.string().nullable(),
    project: z.string(),
    owner: z.string(),
    inherited: marked,
    restoredAway: marked,
    partOf: z.string().optional().describe("On an overflow event: the event whose content it carries."),
    tool: z.string().optional(),
    outcome: z.enum(callOutcomes).optional(),
  })
  .meta({ id: "SearchHit" }) satisfies z.ZodType<Hit>;

const pageSchema = listOf("hits", hitSchema).extend({
  complete: z
    .boolean()
    .describe("This is the last page, and no page met a session that could not be searched whole."),
  unreadable: z.array(z.object({ sessionId: z.string(), code: z.string(), detail: z.string() })),
  progress: z
    .object({
      sessions: z.int(),
      events: z.int(),
      unreadable: z.int(),
      reached: z.int().nullable().describe("When the oldest session so far was created."),
    })
    .describe("Over all pages so far."),
});

export function searchRoutes(runtime: Runtime): Route[] {
  const cursors = new SearchCursors(runtime.backends);
  return [
    route({
      method: "get",
      path: "/v1/search",
      operationId: "search",
      summary: "Search every session",
      description:
        "Those that the caller may read, the newest first. A page may be short, or empty, and still have a cursor. With only tool, command, path or outcome, each call is one hit. " +
        "It needs one of those, q, regex or type, and an event must meet every filter. " +
        "In a session over 32 MiB, a call is joined only to results within 5,000 events; if that may hide a hit, unreadable names the session as call_not_joined. " +
        "An inherited event is found where it happened or, failing that, in the oldest fork with a copy (among very many forks, perhaps in several). " +
        "A cursor serves one caller and one query.",
      query: searchQuery,
      responses: { 200: { description: "A page of hits.", schema: pageSchema } },
      async handle({ query: { limit, cursor, ...typed }, caller }) {
        const search = JSON.stringify([caller.actor, typed]);
        const resumed = cursor === undefined ? undefined : await cursors.open(cursor, search);
        const { place, startedAt = runtime.backends.clock.now() } = resumed ?? {};
        const period = parsePeriod(typed, startedAt);
        // Only this route can make a cursor, so every search has a first page.
        if (!place) {
          await runtime.accessLog.searched(caller.actor, {
            in: "team",
            project: typed.project,
            from: period.from ?? undefined,
            to: period.to ?? undefined,
            filters: [...conditions, "owner" as const].filter((name) => name !== "q" && typed[name]),
          });
        }
        const { next, ...page } = await searchTeam(
          runtime,
          caller,
          { ...typed, types: typed.type, period },
          { limit, place },
        );
        return json({
          ...page,
          nextCursor: next ? await cursors.seal({ place: next, startedAt }, search) : null,
          complete: !next && page.progress.unreadable === 0,
        });
      },
    }),
  ];
}
