import { asString, type JsonObject } from "@trajectory/core";

/** What the server refused, or why it could not be asked. Status 0 means that no answer came. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly members: JsonObject,
  ) {
    super(asString(members.detail) ?? `The server answered ${status}. Try again.`);
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  return new Problem(0, { detail: error instanceof Error ? error.message : String(error) });
}
