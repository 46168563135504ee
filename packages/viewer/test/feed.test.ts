import { expect, test } from "vitest";
import { Feed, windowEventsMax } from "../src/session/feed.ts";

const head = 5000;

/** Pages as the API gives them when every scan runs out of time after 150 events: short, or empty, with a cursor. */
function slowServer(matches: (seq: number) => boolean) {
  return async ({ after, before = head + 1, order, limit, cursor }) => {
    const step = order === "desc" ? -1 : 1;
    const events = [];
    let seq = Number(cursor ?? (step > 0 ? after : before)) + step;
    for (
      let looked = 0;
      seq > after && seq < before && looked < 150 && events.length < limit;
      looked++, seq += step
    ) {
      if (matches(seq)) events.push({ seq });
    }
    return {
      events,
      head: { seq: head },
      nextCursor: seq > after && seq < before ? String(seq - step) : null,
    };
  };
}

test.each([
  ["later", 1],
  ["earlier", "end"],
])("going %s meets every match once, in a bounded window", async (direction, place) => {
  const matches = (seq: number) => seq % 1000 < 400;
  const feed = new Feed(slowServer(matches), { search: "x", floor: 10 });
  feed.near = direction === "later" ? { first: head, last: head } : { first: 1, last: 1 };
  const between = (low: number, high: number) =>
    Array.from({ length: high - low }, (_, i) => low + 1 + i).filter(matches);
  const seen = new Set<number>();
  await feed.open(place);
  for (let pages = 0; pages < 100; pages++) {
    const { events, low, high } = feed.value;
    expect(events.map(({ seq }) => seq)).toEqual(between(low, high));
    expect(events.length).toBeLessThanOrEqual(windowEventsMax);
    for (const { seq } of events) seen.add(seq);
    await feed.extend(direction);
  }
  expect([...seen].sort((a, b) => a - b)).toEqual(between(10, head));
});

test("a slow page does not replace the place that was asked for after it", async () => {
  const serve = slowServer(() => true);
  const held = [];
  const feed = new Feed((query) => new Promise((answer) => held.push(() => answer(serve(query)))), {});
  const [first, second] = [feed.open(1), feed.open(3000)];
  held[1]();
  await second;
  held[0]();
  await first;
  expect(feed.value.events.map(({ seq }) => seq)).toContain(3000);
});
