import {
  asArray,
  asCount,
  asObject,
  asString,
  ExactNumber,
  isObject,
  type Json,
  type JsonObject,
  TrajectoryError,
  truncate,
} from "@trajectory/core";
import { otlpLimits } from "./limits.ts";

export function invalidOtlp(message: string): TrajectoryError {
  return new TrajectoryError("invalid", "invalid_otlp", message);
}

/** A `KeyValue` list as an object. */
export function attributesOf(list: Json | undefined, depth = 0): JsonObject {
  return Object.fromEntries(
    asArray(list)
      .map(asObject)
      .map(({ key, value }) => [asString(key) ?? "", plainValue(value, depth)]),
  );
}

/** An `AnyValue` as plain JSON, the same from either encoding. Bytes stay base64. */
export function plainValue(wrapped: Json | undefined, depth = 0): Json {
  if (depth > otlpLimits.valueNestingMax) {
    throw invalidOtlp(`A value nests more than ${otlpLimits.valueNestingMax} levels deep.`);
  }
  const { stringValue, boolValue, intValue, doubleValue, bytesValue, arrayValue, kvlistValue } =
    asObject(wrapped);
  if (isObject(kvlistValue)) return attributesOf(kvlistValue.values, depth + 1);
  if (isObject(arrayValue)) return asArray(arrayValue.values).map((item) => plainValue(item, depth + 1));
  if (typeof intValue === "string" && /^-?(0|[1-9]\d*)$/.test(intValue)) {
    return Number.isSafeInteger(Number(intValue)) ? Number(intValue) : new ExactNumber(intValue);
  }
  const scalar = stringValue ?? boolValue ?? intValue ?? doubleValue ?? bytesValue ?? null;
  if (isObject(scalar) || Array.isArray(scalar))
    throw invalidOtlp("A value is not of the type that it names.");
  return scalar;
}

/** The first of these attributes that has a value. Each convention has its own name for a thing. */
export function firstOf(attributes: JsonObject, ...keys: string[]): Json | undefined {
  return keys
    .map((key) => attributes[key])
    .find((value) => value !== undefined && value !== null && value !== "");
}

/** An attribute that names something. The whole of a long one stays among the attributes. */
export function nameOf(attributes: JsonObject, ...keys: string[]): string | undefined {
  const value = firstOf(attributes, ...keys);
  const text = typeof value === "number" || value instanceof ExactNumber ? String(value) : asString(value);
  return text && truncate(text, otlpLimits.nameCharsMax);
}

/** A count, which many emitters send as text. */
export function countOf(attributes: JsonObject, ...keys: string[]): number {
  const value = firstOf(attributes, ...keys);
  return asCount(typeof value === "string" ? Number(value) : value);
}

export function without(attributes: JsonObject, ...keys: (string | undefined)[]): JsonObject {
  return Object.fromEntries(Object.entries(attributes).filter(([key]) => !keys.includes(key)));
}
