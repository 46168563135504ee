/** The order in which things happened, where that is not the order in which they were recorded. */
import type { RecordedEvent } from "../events/event.ts";

/** Whether an event was made from OpenTelemetry, whose spans are sent as they end, and in any order. */
export const isFromTelemetry = ({ id }: Pick<RecordedEvent, "id">): boolean => id.startsWith("otlp:");

/** Sorts the events made from telemetry by their time, among the places that they hold. The rest stay put. */
export function inTelemetryOrder<Item extends Pick<RecordedEvent, "id" | "timestamp">>(
  items: readonly Item[],
): Item[] {
  const byTime = items
    .filter(isFromTelemetry)
    .sort((left, right) => left.timestamp - right.timestamp)
    .values();
  return items.map((item) => (isFromTelemetry(item) ? (byTime.next().value as Item) : item));
}

/** Moves each event that was recorded late next to the earlier event that its `before` or `after` names. */
export function inStatedOrder<Item extends Pick<RecordedEvent, "id" | "data">>(
  items: readonly Item[],
  recorded: readonly Item[] = items,
): Item[] {
  const neighbours = new Map<unknown, { before: Item[]; after: Item[] }>();
  const moved = new Set<Item>();
  const named = new Set<unknown>(
    recorded.map(({ data }) => (data.before === undefined ? data.after : data.before)),
  );
  for (const item of recorded) {
    const side = item.data.before === undefined ? "after" : "before";
    if (neighbours.get(item.data[side])?.[side].push(item)) moved.add(item);
    if (named.has(item.id) && !neighbours.has(item.id)) neighbours.set(item.id, { before: [], after: [] });
  }
  const ordered: Item[] = [];
  // A chain of moved events may be as long as the session, so this keeps its own stack.
  const stack = items.filter((item) => !moved.has(item)).reverse();
  for (let item = stack.pop(); item; item = stack.pop()) {
    const around = neighbours.get(item.id);
    neighbours.delete(item.id);
    if (!around) ordered.push(item);
    else for (const next of [...around.before, item, ...around.after].reverse()) stack.push(next);
  }
  return ordered;
}
