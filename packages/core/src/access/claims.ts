import type { Caller } from "../auth/caller.ts";
import { TrajectoryError } from "../base/errors.ts";
import { asObject, asString } from "../base/json/value.ts";
import type { IssuerConfig, Rule } from "../config/auth.ts";
import { actorSchema, nameSchema } from "../events/event-schema.ts";
import { unauthenticated } from "./keys.ts";

type Claims = Readonly<Record<string, unknown>>;

/**
 * The caller that a verified token's claims make. The first rule that matches gives the role, and every
 * matching rule with that role adds its projects.
 */
export function callerOf({ issuer, rules, contact }: IssuerConfig, claims: Claims): Caller {
  const subject = asString(claims.sub);
  const actor = actorSchema.safeParse(subject && `oidc:${issuer}:${subject}`).data;
  if (!actor) throw unauthenticated("The token's sub claim is empty, too long, or holds control characters.");
  const matching = rules.filter((rule) => matches(rule, claims));
  const role = matching[0]?.role;
  const noAccess = (cause: string): TrajectoryError =>
    new TrajectoryError("forbidden", "forbidden", `${cause} Ask ${contact ?? "an admin"} for one.`, {
      actor,
      contact,
    });
  if (!role) throw noAccess(`${actor} is signed in, but no rule under auth.oidc gives it a role.`);

  const granting = matching.filter((rule) => rule.role === role);
  const projects = granting.flatMap(({ projects, projects_claim: claim }) => [
    ...projects,
    ...(claim ? valuesOf(claims, claim).filter((name) => nameSchema.safeParse(name).success) : []),
  ]);
  // No projects would mean the default project, which such a rule never offered.
  if (projects.length === 0 && granting.every((rule) => rule.projects_claim)) {
    throw noAccess(`The token's ${granting[0]?.projects_claim} claim names no project.`);
  }
  return { actor, role, projects: [...new Set(projects)] };
}

function matches(rule: Rule, claims: Claims): boolean {
  return Object.entries(rule.claims).every(([name, allowed]) =>
    valuesOf(claims, name).some((value) => allowed.some((pattern) => fits(value, pattern))),
  );
}

/** A claim's values as text. A name with dots is also a path, as in `realm_access.roles`. */
function valuesOf(claims: Claims, name: string): string[] {
  // Some providers let anyone type any address, and not all of them say so. Cognito writes "true" as text.
  if (name === "email" && String(claims.email_verified) !== "true") return [];
  const value =
    claims[name] ?? name.split(".").reduce<unknown>((parent, key) => asObject(parent)[key], claims);
  return [value]
    .flat()
    .filter((item) => ["string", "number", "boolean"].includes(typeof item))
    .map(String);
}

/** `*` stands for any run of characters. */
function fits(value: string, pattern: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return value === pattern;
  let at = first.length;
  for (const literal of middle) {
    const found = value.indexOf(literal, at);
    if (found < 0) return false;
    at = found + literal.length;
  }
  return value.startsWith(first) && value.slice(at).endsWith(last);
}
