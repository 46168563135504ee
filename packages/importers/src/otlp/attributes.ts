import {
  asArray,
  asCount,
  asObject,
  asString,
  ExactNumber,
  isObject,
  type Json,
  type JsonObject,
  limits,
  measureValue,
  parseJson,
  skipSpace,
  TrajectoryError,
  truncate,
} from "@trajectory/core";

/** Names are cut to this length where they become a field of an event. */
const nameCharsMax = 500;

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
  if (depth > limits.otlpValueDepthMax) {
    throw invalidOtlp(`A value nests more than ${limits.otlpValueDepthMax} levels deep.`);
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
  for (const key of keys) {
    const value = attributes[key];
    if (value !== undefined && value !== null && value !== "") return value;
  }
  return undefined;
}

/** An attribute that names something. The whole of a long one stays among the attributes. */
export function nameOf(attributes: JsonObject, ...keys: string[]): string | undefined {
  const value = firstOf(attributes, ...keys);
  const text = typeof value === "number" || value instanceof ExactNumber ? String(value) : asString(value);
  return text && truncate(text, nameCharsMax);
}

/** An attribute that holds one of a fixed set of words, in lower case and without stray spaces. */
export function wordOf(attributes: JsonObject, ...keys: string[]): string | undefined {
  return nameOf(attributes, ...keys)
    ?.trim()
    .toLowerCase();
}

/** A value that may have come as JSON text. Text that is no JSON, or that an SDK cut short, yields nothing. */
export function decoded(value: Json | undefined): Json | undefined {
  if (typeof value !== "string") return value;
  const start = skipSpace(value, 0);
  const depthMax = limits.otlpValueDepthMax;
  if (!/["[{]/.test(value.charAt(start)) || measureValue(value, start, depthMax).depth > depthMax)
    return undefined;
  try {
    return parseJson(value);
  } catch {
    return undefined;
  }
}

/** A count, which many emitters send as text. */
export function countOf(attributes: JsonObject, ...keys: string[]): number {
  const value = firstOf(attributes, ...keys);
  return asCount(typeof value === "string" ? Number(value) : value);
}

export function without(attributes: JsonObject, ...keys: (string | undefined)[]): JsonObject {
  return Object.fromEntries(Object.entries(attributes).filter(([key]) => !keys.includes(key)));
}
