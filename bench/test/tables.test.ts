import { expect, it } from "vitest";
import { withTables } from "../tables.ts";

const place = (list: string, content = "old") => `<!-- benchmark: ${list} -->\n\n${content}\n\n<!-- end -->`;

it("replaces the tables whose sections were all measured, and no other", () => {
  const figure = { measure: "a | b $&", value: 1234.5, unit: "×", detail: "why", mark: { atMost: 1 } };
  const page = [place("run"), place("one"), place("one +detail"), place("one two")].join("\nText.\n");
  expect(withTables(page, "Node 20.", new Map([["one", [figure]]])).split("\nText.\n")).toEqual([
    place("run", "Node 20."),
    place("one", "| Measure | Result |\n| - | - |\n| a \\| b $& | 1,230× |"),
    place("one +detail", "| Measure | Result | Detail |\n| - | - | - |\n| a \\| b $& | 1,230× | why |"),
    place("one two"),
  ]);
});
