import type { ImportedEvent, SessionEvent } from "../imported.ts";
import { nameOf } from "./attributes.ts";
import type { Resource } from "./request.ts";

/** An event, and the span or log record that it was made from. */
export interface MappedEvent extends SessionEvent {
  source: { resource: Resource };
  /** The session holds it already, perhaps as an earlier release wrote it, so it is not to be sent. */
  stored?: boolean;
}

/** A resource's attributes go once into each session, not into each event. */
export function resourceEvent(
  { attributes, digest }: Resource,
  timestamp: number | undefined,
): ImportedEvent {
  return { id: `otlp:resource:${digest}`, type: "custom", timestamp, data: { name: "resource", attributes } };
}

export const projectOf = ({ attributes }: Resource): string | undefined =>
  nameOf(attributes, "trajectory.project");

/** Drops the repeats of the events that several spans or records yield alike, such as a resource's. */
export function distinct<T extends SessionEvent>(events: readonly T[]): T[] {
  const seen = new Set<string>();
  return events.filter(({ sessionId, event: { id } }) => {
    if (!/^(created$|log:input:|otlp:(resource|config|link|conversation|input):)/.test(id)) return true;
    const key = `${sessionId} ${id}`;
    return !seen.has(key) && seen.add(key);
  });
}
