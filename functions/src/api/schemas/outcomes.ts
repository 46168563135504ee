// The answers that a route gives in place of what was asked for.
import * as z from "zod";
import type { RouteResponse } from "../route.ts";
import { count, text } from "./responses.ts";

export const problemSchema = z
  .looseObject({
    type: text,
    title: text,
    status: count,
    code: text.describe("Stable, for programs."),
    detail: text,
  })
  .meta({ id: "Problem" });

export const jobStarted: RouteResponse = {
  description: "A job is doing the work. GET the Location until it answers with something else.",
  schema: z.object({ id: text, kind: text, status: text }).meta({ id: "StartedJob" }),
};

export const fileElsewhere: RouteResponse = {
  description: "The answer is at Location, a short-lived link that needs no credential.",
};
