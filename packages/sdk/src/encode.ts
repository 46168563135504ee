import { randomBytes } from "node:crypto";
import { ExactNumber, type Json, type JsonObject, limits, messageOf, stringifyJson } from "@trajectory/core";
import type { EventInput } from "./shapes.ts";

export function newEventId(): string {
  return `evt_${randomBytes(12).toString("hex")}`;
}

/** One line of JSON for an event, whatever its data holds. */
export function encodeEvent(event: EventInput & { id: string }): string {
  return stringifyJson(toJson(event, new Set()));
}

/** Any value as JSON, in the way that an event's data is encoded. */
export const asJson = (value: unknown): Json | undefined => toJson(value, new Set());

/** `JSON.stringify` throws on some values and silently empties others; this keeps what they say. */
function toJson(value: unknown, ancestors: Set<object>): Json | undefined {
  if (value === null || value === undefined || typeof value === "string" || typeof value === "boolean") {
    return value;
  }
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value === "bigint") return new ExactNumber(String(value));
  if (typeof value === "function") return `[Function ${value.name || "anonymous"}]`;
  if (typeof value !== "object") return String(value);
  if (ancestors.has(value)) return "[Circular]";
  if (ancestors.size >= limits.nestingMax - 1) return "[Too deep]";
  ancestors.add(value);
  try {
    return objectToJson(value, (inner) => toJson(inner, ancestors));
  } catch (error) {
    return unreadable(error);
  } finally {
    ancestors.delete(value);
  }
}

function objectToJson(value: object, convert: (inner: unknown) => Json | undefined): Json | undefined {
  if (value instanceof ExactNumber) return value;
  if (value instanceof RegExp) return String(value);
  if (value instanceof Date) return value.toJSON() ?? String(value);
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString("base64");
  if (value instanceof Uint8Array) {
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64");
  }
  if ("toJSON" in value && typeof value.toJSON === "function") return convert(value.toJSON());
  if (value instanceof Map && [...value.keys()].every((key) => typeof key === "string")) {
    return membersToJson(Object.fromEntries(value), [...value.keys()], convert);
  }
  if (Array.isArray(value) || value instanceof Set || value instanceof Map || ArrayBuffer.isView(value)) {
    return Array.from(value as Iterable<unknown>, (item) => convert(item) ?? null);
  }
  const hidden = value instanceof Error ? ["name", "message", "stack", "cause"] : [];
  return membersToJson(value, [...hidden, ...Object.keys(value)], convert);
}

function membersToJson(
  owner: object,
  names: string[],
  convert: (inner: unknown) => Json | undefined,
): JsonObject {
  const member = (name: string): Json | undefined => {
    try {
      return convert(Reflect.get(owner, name));
    } catch (error) {
      return unreadable(error);
    }
  };
  return Object.fromEntries(names.map((name) => [name, member(name)]));
}

function unreadable(error: unknown): string {
  return `[Unreadable: ${messageOf(error)}]`;
}
