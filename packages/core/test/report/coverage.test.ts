import { expect, it } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { Audit } from "../../src/report/audit.ts";
import { ask, claim, decide, edit, marked, restore, result } from "./story.ts";

function callsOf(steps) {
  const rows = [];
  const audit = new Audit("s", resolveConfig({}).report, { call: (row) => rows.push(row) });
  for (const record of marked(steps)) audit.add(record);
  audit.finish();
  return rows;
}

it("an approval after the result does not hide that a call ran despite a denial", () => {
  const steps = [
    ask("q", "a"),
    claim("no", "q", "denied"),
    edit("c", "a"),
    result("r", "c"),
    decide("yes", "q", "allowed"),
  ];
  expect(callsOf(steps)).toMatchObject([{ approval: "denied", ran_despite_denial: true }]);
});

it("a restore that keeps a call does not free its approval for another", () => {
  const first = [ask("q", "a"), decide("yes", "q", "allowed"), edit("c1", "a"), result("r1", "c1")];
  const second = [restore("back", "r1"), edit("c2", "a"), result("r2", "c2"), restore("away", "yes")];
  expect(callsOf([...first, ...second]).find(({ id }) => id === "c2").approval).toBe("none");
});
