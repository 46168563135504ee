import { asString, type JsonObject } from "@trajectory/core";
import { wordingOf } from "./wording.ts";

/** What the server refused, or why it could not be asked. Status 0 means that no answer came. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly members: JsonObject,
  ) {
    super(status === 0 ? asString(members.detail) : wordingOf(status, members));
  }
}

/** Whether the server refused the person as such, and not one thing that they tried. */
export function refusesCaller({ status, members }: Problem): boolean {
  return status === 401 || (status === 403 && "actor" in members);
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  return new Problem(0, { detail: error instanceof Error ? error.message : String(error) });
}
