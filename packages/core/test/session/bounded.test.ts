import { expect, test } from "vitest";
import { Waiting } from "../../src/session/bounded.ts";

test("the limit on waiting items holds when they share a name, and each is given up once", () => {
  const dropped = [];
  const waiting = new Waiting(3, (item) => dropped.push(item));
  waiting.add("taken", 0);
  expect(waiting.take("taken")).toEqual([0]);
  for (const item of [1, 2, 3, 4, 5, 6, 7]) waiting.add("same", item);
  expect([dropped, waiting.take("same")]).toEqual([[1, 2, 3, 4, 5, 6], [7]]);
});
