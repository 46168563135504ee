import { expect, it } from "vitest";
import { parsePeriod } from "../../src/events/period.ts";

const now = Date.UTC(2026, 2, 14, 9);
const from = (text: string | number) => parsePeriod({ from: text }, now).from;

it.each([
  "2026-03-13",
  " 2026-3-13 ",
  "2026/03/13",
  "2026.03.13",
  "20260313",
  "2026年3月13日",
  "13 March 2026",
  "13th mar 2026",
  "13-Mar-2026",
  "March 13, 2026",
  "13/03/2026",
  "3/13/2026",
  "13.03.2026",
  "2026-03-13 UTC",
  "2026-03-13T00:00:00.000Z",
  "2026-03-13 0:00",
  "2026-03-13 12:00 AM",
  "2026-03-13 01:00+01:00",
  "2026-03-12 7:00 pm -05",
  "2026-03-13 09:00 GMT+0900",
  "Yesterday",
  String(Date.UTC(2026, 2, 13)),
])("reads %j", (text) => expect(from(text)).toBe(Date.UTC(2026, 2, 13)));

it.each([
  ["2026", 0],
  ["2026-07", 6],
  ["2026-11", 10],
  ["July 2026", 6],
])("takes %s for its first day", (text, month) => expect(from(text)).toBe(Date.UTC(2026, month)));

it.each([
  ["01/02/2026", /day or the month first/],
  ["2026-02-30", /not a real date/],
  ["13 Smarch 2026", /not a real date/],
  ["2026-03-13 10:00 PST", /Write it as/],
  [1_773_360_000, /seconds/],
])("refuses %j", (text, reason) => expect(() => from(text)).toThrow(reason));
