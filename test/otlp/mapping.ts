import { SavedOtlp } from "@trajectory/importers/otlp";
import { expect } from "vitest";
import { span, traces } from "./telemetry.ts";

/** What a log would hold after these requests. It fails if an id comes again with other content. */
export function stored(...requests) {
  const reader = new SavedOtlp();
  const events = new Map();
  for (const { sessionId, event } of requests.flatMap((request) => reader.open(request).events().items)) {
    const own = { sessionId, ...event };
    const first = events.get(`${sessionId} ${event.id}`) ?? own;
    expect([own.type, own.data]).toEqual([first.type, first.data]);
    events.set(`${sessionId} ${event.id}`, first);
  }
  return [...events.values()];
}

export const sum = (events, name: string) =>
  events.reduce((total, { data }) => total + (data.usage?.[name] ?? 0), 0);
export const steps = (events) => events.filter(({ type }) => /^(user|agent|tool|error)/.test(type));

/** One line for each step. A result shows the status of the outcome that amends it, if there is one. */
export function said(events) {
  const outcomes = events.filter(({ data }) => data.name === "outcome" && data.status);
  const amended = new Map(outcomes.map(({ data }) => [data.toolCallId, data.status]));
  return steps(events).map(({ type, data }) => {
    const word = data.content ?? data.tool ?? amended.get(data.toolCallId) ?? data.status ?? data.decision;
    return `${type} ${word ?? data.message}`;
  });
}

export const singly = (spans) => spans.map((one) => traces(one));

/** What a log would hold after a trace of one span. */
export const storedSpan = (attributes, fields = {}) => stored(traces(span(1, 1, 0, attributes, fields)));
