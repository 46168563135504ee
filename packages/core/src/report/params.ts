import { parseJson } from "../base/json/exact.ts";
import { measureValue, skipSpace } from "../base/json/scan.ts";
import { isObject, type Json, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";

/** A call's params, if they are an object. Models write them as JSON text, and some agents record them so. */
export function membersOf(params: Json | undefined): JsonObject | undefined {
  if (typeof params !== "string") return isObject(params) ? params : undefined;
  const start = skipSpace(params, 0);
  // Text escapes the limit on an event's nesting, which all that walks a value relies on.
  if (params[start] !== "{" || measureValue(params, start, limits.nestingMax).depth > limits.nestingMax)
    return undefined;
  try {
    return parseJson(params) as JsonObject;
  } catch {
    return undefined;
  }
}
