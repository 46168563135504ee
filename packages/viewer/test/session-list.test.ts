import { expect, test } from "vitest";
import { barsOf } from "../src/sessions/days.ts";
import { treeOf } from "../src/sessions/tree.ts";

const outline = (...pairs) =>
  treeOf(pairs.map(([id, parentId = null]) => ({ id, parentId }))).map(
    ({ session, depth }) => "-".repeat(depth) + session.id,
  );

test("a family stands where its first member stood", () => {
  expect(
    outline(["grandchild", "child"], ["other"], ["child", "root"], ["root"], ["orphan", "gone"]),
  ).toEqual(["root", "-child", "--grandchild", "other", "orphan"]);
});

test("circular claims of lineage lose no session", () => {
  expect(outline(["a", "b"], ["b", "a"], ["self", "self"])).toEqual(["b", "-a", "self"]);
});

test("a chart has a bar for each quiet day, and joins days when there are too many", () => {
  const counts = [
    { day: "2026-01-01", value: 1 },
    { day: "2026-01-03", value: 2 },
  ];
  const values = (to: string) =>
    barsOf(counts, Date.parse("2026-01-01"), Date.parse(to)).map(({ value }) => value);
  expect(values("2026-01-04")).toEqual([1, 0, 2, 0]);
  expect(values("2026-12-31")).toEqual([3, ...Array(40).fill(0)]);
});
