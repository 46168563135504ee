import * as z from "zod";
import { limits } from "../base/limits.ts";
import { nameSchema } from "../events/event-schema.ts";
import { ruleActions } from "../events/ruling.ts";
import { globProblem } from "../patterns/glob.ts";
import { regexProblem } from "../patterns/regex.ts";
import { oneOrMore } from "./one-or-more.ts";

const pattern = (problemOf: (source: string) => string | undefined) =>
  z
    .string("must be text; put it in quotes")
    .min(1, { error: "is empty", abort: true })
    .max(limits.queryCharsMax, { abort: true })
    .superRefine((source, context) => {
      const message = problemOf(source);
      if (message) context.addIssue({ code: "custom", message });
    });

const matchSchema = z
  .strictObject({
    command: pattern(regexProblem).optional(),
    tool: oneOrMore(pattern(globProblem)).optional(),
    path: oneOrMore(pattern(globProblem)).optional(),
    project: oneOrMore(nameSchema).optional(),
  })
  .refine((match) => Object.values(match).some((value) => value !== undefined), {
    error: 'must name a command, tool, path or project; to match every call, write tool: "*"',
    when: ({ issues }) => issues.length === 0,
  });

const ruleSchema = z
  .strictObject({
    name: nameSchema,
    match: matchSchema,
    action: z.enum(ruleActions),
    /** Shown to the agent. */
    reason: z.string().trim().min(1).max(limits.ruleReasonCharsMax).optional(),
    /** How long a person has to answer. */
    timeout_seconds: z.int().min(1).max(limits.askSecondsMax).optional(),
  })
  .refine(({ action, timeout_seconds }) => action === "ask" || timeout_seconds === undefined, {
    path: ["timeout_seconds"],
    error: "is only for a rule whose action is ask",
  });

export const rulesSchema = z
  .array(ruleSchema)
  .max(limits.rulesMax)
  .superRefine((rules, context) => {
    rules.forEach(({ name }, index) => {
      if (rules.findIndex((rule) => rule.name === name) < index)
        context.addIssue({
          code: "custom",
          path: [index, "name"],
          message: `an earlier rule is named ${name}`,
        });
    });
  });

export type GuardRule = z.output<typeof ruleSchema>;
