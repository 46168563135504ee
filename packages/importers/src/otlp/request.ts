/** Reads the spans and log records of a request in OTLP's JSON form, as exporters send it and tools save it. */
import {
  asArray,
  asObject,
  asString,
  ExactNumber,
  isKind,
  isObject,
  type Json,
  type JsonObject,
} from "@trajectory/core";
import { parseTimestamp } from "@trajectory/core/events";
import { digest } from "../ids.ts";
import { attributesOf, invalidOtlp, nameOf, plainValue, wordOf } from "./attributes.ts";

export interface Resource {
  attributes: JsonObject;
  digest: string;
}

interface Item {
  resource: Resource;
  scope?: string;
  attributes: JsonObject;
}

export interface Span extends Item {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  startMs?: number;
  endMs?: number;
  /** Undefined unless the span's clock ran: both of its times are set, and the end is the later one. */
  durationMs?: number;
  failed: boolean;
  statusMessage?: string;
  events: { name?: string; timestamp?: number; attributes: JsonObject }[];
  links: { traceId?: string; spanId?: string; attributes: JsonObject }[];
}

export interface LogEntry extends Item {
  traceId?: string;
  spanId?: string;
  eventName?: string;
  severity?: string;
  body: Json;
  timeMs?: number;
  /** The record's two times to the nanosecond, which distinguish it from another with the same content. */
  instant: string;
}

/** The items that could be read, and a reason for each one that could not. */
export interface Read<T> {
  items: T[];
  rejections: string[];
}

export function readSpans(request: JsonObject): Read<Span> {
  return readItems(request.resourceSpans ?? request.batches, "Spans", "spans", (span, item) => {
    const [traceId, spanId] = [hexId(span.traceId, 16), hexId(span.spanId, 8)];
    if (!traceId || !spanId)
      throw invalidOtlp("A span needs a traceId of 16 bytes and a spanId of 8, not all zero.");
    const status = asObject(span.status);
    const [startMs, endMs] = [msOf(span.startTimeUnixNano), msOf(span.endTimeUnixNano)];
    const parentSpanId = hexId(span.parentSpanId, 8);
    return {
      traceId,
      spanId,
      parentSpanId: parentSpanId === spanId ? undefined : parentSpanId,
      name: asString(span.name) ?? "",
      startMs,
      endMs,
      durationMs: startMs && endMs && elapsedMs(span.startTimeUnixNano, span.endTimeUnixNano),
      failed: /^(2|(status_code_)?error)$/.test(wordOf(status, "code") ?? ""),
      statusMessage: asString(status.message) || undefined,
      events: objects(span.events, "events").map(({ name, timeUnixNano, attributes }) => ({
        name: asString(name) || undefined,
        timestamp: msOf(timeUnixNano),
        attributes: attributesOf(attributes),
      })),
      links: objects(span.links, "links").map((link) => ({
        traceId: hexId(link.traceId, 16),
        spanId: hexId(link.spanId, 8),
        attributes: attributesOf(link.attributes),
      })),
      ...item,
    };
  });
}

export function readLogs(request: JsonObject): Read<LogEntry> {
  return readItems(request.resourceLogs, "Logs", "logRecords", (record, item) => ({
    ...item,
    traceId: hexId(record.traceId, 16),
    spanId: hexId(record.spanId, 8),
    eventName: asString(record.eventName) || undefined,
    severity: asString(record.severityText) || undefined,
    body: plainValue(record.body),
    timeMs: msOf(record.timeUnixNano) ?? msOf(record.observedTimeUnixNano),
    instant: `${nanosOf(record.timeUnixNano)} ${nanosOf(record.observedTimeUnixNano)}`,
  }));
}

function readItems<T>(
  resources: Json | undefined,
  signal: "Spans" | "Logs",
  member: string,
  read: (raw: JsonObject, item: Item) => T,
): Read<T> {
  const result: Read<T> = { items: [], rejections: [] };
  for (const group of objects(resources, `resource${signal}`)) {
    const attributes = attributesOf(asObject(group.resource).attributes);
    const resource = { attributes, digest: digest(attributes) };
    // Scopes were called instrumentation libraries, and Tempo still saves them so.
    for (const scoped of objects(
      group[`scope${signal}`] ?? group[`instrumentationLibrary${signal}`],
      `scope${signal}`,
    )) {
      const scope = nameOf(asObject(scoped.scope ?? scoped.instrumentationLibrary), "name");
      for (const raw of objects(scoped[member], member)) {
        try {
          result.items.push(read(raw, { resource, scope, attributes: attributesOf(raw.attributes) }));
        } catch (error) {
          if (!isKind(error, "invalid")) throw error;
          result.rejections.push(error.message);
        }
      }
    }
  }
  return result;
}

function objects(list: Json | undefined, name: string): JsonObject[] {
  const items = asArray(list);
  if ((list ?? items) === items && items.every(isObject)) return items;
  throw invalidOtlp(`${name} must be an array of objects.`);
}

/** OTLP's JSON has ids in hex, but files saved by a generic protobuf printer have them in base64. */
function hexId(value: Json | undefined, bytes: number): string | undefined {
  const text = asString(value) ?? "";
  const isBase64 = text.length === Math.ceil(bytes / 3) * 4 && text.endsWith("=");
  const hex = isBase64 ? Buffer.from(text, "base64").toString("hex") : text.toLowerCase();
  return hex.length === bytes * 2 && /^[0-9a-f]+$/.test(hex) && /[^0]/.test(hex) ? hex : undefined;
}

function nanosOf(value: Json | undefined): string {
  const text =
    typeof value === "number" || value instanceof ExactNumber ? String(value) : (asString(value) ?? "0");
  if (/^\d{1,20}$/.test(text)) return text;
  // A tool that held the number in a double may have saved it with an exponent.
  return Math.abs(Number(text)) < 1e20 ? Number(text).toFixed(0) : "0";
}

/** Undefined for a time that is unset or impossible. The event then takes the time of its arrival. */
function msOf(nanos: Json | undefined): number | undefined {
  const parsed = parseTimestamp(Number(nanosOf(nanos).slice(0, -6)));
  return "ms" in parsed ? parsed.ms : undefined;
}

/** Whole milliseconds, except that a time under one keeps its fraction, so that it does not read as zero. */
function elapsedMs(start: Json | undefined, end: Json | undefined): number | undefined {
  const ms = Number(BigInt(nanosOf(end)) - BigInt(nanosOf(start))) / 1e6;
  return ms >= 1 ? Math.round(ms) : ms > 0 ? ms : undefined;
}
