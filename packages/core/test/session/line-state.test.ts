import { expect, test } from "vitest";
import { LineState } from "../../src/session/line-state.ts";
import { ask, claim, decide, edit, marked, result } from "../report/story.ts";

/** Each event is added to a state that has just been through JSON, as that of a snapshot has. */
function stateOf(steps) {
  let line = new LineState();
  for (const { record } of marked(steps)) {
    line = new LineState(JSON.parse(JSON.stringify(line.stored)));
    line.add(record.event);
  }
  return line.state;
}

const ids = (items) => items.map(({ id }) => id);

test("a result that precedes its call answers it", () => {
  expect(ids(stateOf([result("r", "a"), edit("a", "x"), edit("b", "x")]).openCalls)).toEqual(["b"]);
});

test("a result finds its call as it does in the report, also by a number", () => {
  expect(stateOf([edit("7", "x"), result("r", 7)]).openCalls).toEqual([]);
});

test("a decision that precedes its request settles it, unless the request waits for a verified one", () => {
  const live = { live: true };
  const decisions = [claim("1", "a", "allowed"), claim("2", "b", "allowed"), decide("3", "c", "denied")];
  const steps = [
    ...decisions,
    claim("4", "c", "allowed"),
    ask("a", "x"),
    ask("b", "x", live),
    ask("c", "x", live),
  ];
  expect(ids(stateOf(steps).pendingApprovals)).toEqual(["b"]);
});
