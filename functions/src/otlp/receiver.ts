import type { JsonObject } from "@trajectory/core";
import { formatCount, limits, TrajectoryError } from "@trajectory/core";
import type { Caller } from "@trajectory/core/auth";
import { createRedactor } from "@trajectory/core/redaction";
import type { Runtime } from "@trajectory/core/runtime";
import { logEvents, type MappedEvent, type Read, readLogs, readSpans } from "@trajectory/importers/otlp";
import { type Delivery, deliver } from "./deliver.ts";
import type { Signal } from "./protocol.ts";
import { SpanMapper } from "./span-mapper.ts";

/** Stores a request, and returns a reason for each span or log record that it did not. */
export type Receiver = (
  signal: Signal,
  request: JsonObject,
  caller: Caller,
  project?: string,
) => Promise<string[]>;

export function createReceiver({
  backends,
  config,
  log,
}: Pick<Runtime, "backends" | "config" | "log">): Receiver {
  const spans = new SpanMapper(backends);
  const redact = createRedactor(config.redaction);

  async function mapSpans(request: JsonObject, delivery: Delivery): Promise<Read<MappedEvent>> {
    const { items, rejections } = withinLimit(readSpans(request));
    return { items: await spans.map(items, delivery), rejections };
  }

  return async (signal, request, caller, project) => {
    const deadline = backends.clock.now() + limits.appendMsMax;
    const checkTime = (): void => {
      if (backends.clock.now() <= deadline) return;
      const message =
        "The request reaches more sessions than could be written in time. Send it again, or in smaller batches.";
      throw new TrajectoryError("unavailable", "request_too_slow", message);
    };
    const delivery = { log, redact, caller, project, checkTime };
    const { items, rejections } = signal === "traces" ? await mapSpans(request, delivery) : mapLogs(request);
    return rejections.concat(await deliver(items, delivery));
  };
}

function mapLogs(request: JsonObject): Read<MappedEvent> {
  const read = withinLimit(readLogs(request));
  const { items, rejections } = logEvents(read.items);
  return { items, rejections: read.rejections.concat(rejections) };
}

function withinLimit<T>(read: Read<T>): Read<T> {
  if (read.items.length + read.rejections.length <= limits.otlpRequestItemsMax) return read;
  const message = `A request may hold at most ${formatCount(limits.otlpRequestItemsMax)} spans or log records. Lower the exporter's batch size.`;
  throw new TrajectoryError("too_large", "too_many_events", message);
}
