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

const day = 86_400_000;

it.each([
  ["2026-11", Date.UTC(2026, 10), Date.UTC(2026, 11)],
  ["December 2026", Date.UTC(2026, 11), Date.UTC(2027, 0)],
  ["2026-Q4", Date.UTC(2026, 9), Date.UTC(2027, 0)],
  [" q1 2026", Date.UTC(2026, 0), Date.UTC(2026, 3)],
  ["2026", Date.UTC(2026, 0), Date.UTC(2027, 0)],
  ["2026-01-31", Date.UTC(2026, 0, 31), Date.UTC(2026, 1)],
  ["Yesterday", Date.UTC(2026, 2, 13), Date.UTC(2026, 2, 14)],
  ["90d", now - 90 * day, null],
  ["90 Days ago", now - 90 * day, null],
])("takes %j whole as a period, and by its start as a bound", (text, start, end) => {
  expect(parsePeriod({ period: text }, now)).toEqual({ from: start, to: end });
  expect(parsePeriod({ from: text }, now)).toEqual({ from: start, to: null });
  expect(parsePeriod({ to: text }, now)).toEqual({ from: null, to: start });
});

it.each([
  [{ period: "2026-Q5" }, /2026-Q1/],
  [{ period: "3M" }, /90d/],
  [{ period: "2026-03-01 10:00" }, /is a moment/],
  [{ period: "2026-11", from: "90d" }, /either/],
  [{ from: "2026-11", to: "2026-11" }, /as `period`/],
])("refuses the period %j", (typed, reason) => expect(() => parsePeriod(typed, now)).toThrow(reason));
