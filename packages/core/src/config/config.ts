import * as z from "zod";
import { TrajectoryError } from "../base/errors.ts";
import { isObject } from "../base/json/value.ts";
import { authSchema } from "./auth.ts";
import { awsSchema } from "./aws.ts";
import { exportsSchema } from "./exports.ts";
import { ledgerSchema } from "./ledger.ts";
import { pricesSchema } from "./prices.ts";
import { redactionSchema } from "./redaction.ts";
import { reportSchema } from "./report.ts";
import { rulesSchema } from "./rules.ts";
import { retentionSchema, storageSchema } from "./storage.ts";
import { trailSchema } from "./trail.ts";
import { webhooksSchema } from "./webhooks.ts";

export const configSchema = z.strictObject({
  storage: storageSchema.prefault({}),
  retention: retentionSchema.prefault({}),
  auth: authSchema.prefault({}),
  redaction: redactionSchema.prefault({}),
  report: reportSchema.prefault({}),
  rules: rulesSchema.default([]),
  webhooks: webhooksSchema.default([]),
  trail: trailSchema.prefault({}),
  prices: pricesSchema.prefault({}),
  ledger: ledgerSchema.prefault({}),
  exports: exportsSchema.prefault({}),
  aws: awsSchema.prefault({}),
});

/** dsh.config.yaml with its defaults filled in. It is plain JSON, and resolves to itself. */
export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;

/** The line of the file on which a key is, or failing that the nearest key above it. */
type LineOf = (path: readonly PropertyKey[]) => number | undefined;

/** Checks a parsed config and fills in the defaults. `source` names it in the error. */
export function resolveConfig(input: unknown, source = "The config", lineOf?: LineOf): Config {
  const result = configSchema.safeParse(withoutEmptyKeys(input ?? {}));
  if (result.success) return result.data;
  throw new TrajectoryError(
    "invalid",
    "invalid_config",
    `${source}: ${result.error.issues.map((issue) => explain(issue, lineOf)).join("; ")}.`,
  );
}

/**
 * In YAML, a key whose children are all commented out is null. A blank claim or condition stays, to be
 * refused: dropping it would make its rule match more.
 */
function withoutEmptyKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmptyKeys);
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(
    kept.map(([name, item]) => [name, name === "claims" || name === "match" ? item : withoutEmptyKeys(item)]),
  );
}

function explain(issue: z.core.$ZodIssue, lineOf?: LineOf): string {
  const line = lineOf?.([...issue.path, ...(issue.code === "unrecognized_keys" ? issue.keys : [])]);
  const at = line === undefined ? "" : `line ${line}: `;
  if (issue.code !== "unrecognized_keys")
    return `${at}${issue.path.join(".") || "the top level"}: ${issue.message}`;
  const names = issue.keys.map((key) => [...issue.path, key].join("."));
  return `${at}unknown key ${names.join(", ")} (docs/configuration.md lists the keys)`;
}
