import { asString } from "../base/json/value.ts";
import { isStub } from "../events/erasure.ts";
import type { LogRecord } from "../events/record.ts";
import type { PreparedEvent } from "./plan.ts";

type Find = (ids: string[]) => Promise<ReadonlyMap<string, LogRecord>>;

/**
 * A large event's content follows it in overflow events, so some may arrive after it has been erased. They are stored
 * without their text. Refusing them would hold up all that the client has yet to send.
 */
export async function withoutErasedParts(
  events: readonly PreparedEvent[],
  stored: ReadonlyMap<string, LogRecord>,
  find: Find,
): Promise<readonly PreparedEvent[]> {
  const parts = events.map(partOf);
  const wholeIds = parts.flatMap((part) => part?.eventId ?? []);
  if (wholeIds.length === 0) return events;
  const wholes = await find([...new Set(wholeIds)]);
  return events.map((event, index) => {
    const part = parts[index];
    const whole = part && wholes.get(part.eventId);
    if (!whole || !isStub(whole)) return event;
    const dataJson = JSON.stringify({ name: "overflow", eventId: part.eventId, withheld: true });
    // A part that is stored in another form is compared as it was sent.
    if ((stored.get(event.id)?.dataJson ?? dataJson) !== dataJson) return event;
    return { ...event, dataJson, sentJson: dataJson, originJson: undefined, redacted: undefined };
  });
}

function partOf({ type, dataJson }: PreparedEvent): { eventId: string } | undefined {
  if (type !== "custom" || !dataJson.includes('"overflow"')) return undefined;
  const data: { name?: unknown; eventId?: unknown } = JSON.parse(dataJson);
  const eventId = asString(data.eventId);
  return data.name === "overflow" && eventId !== undefined ? { eventId } : undefined;
}
