import { type AST, RegExpParser } from "@eslint-community/regexpp";
import { messageOf } from "../base/errors.ts";

/** The most steps that a team's pattern may take at one position of the text. */
const stepsMax = 2000;

/** The worst case of a backtracking engine on part of a pattern: its steps, and the ways in which it can match. */
interface Cost {
  steps: number;
  ways: number;
}

/**
 * Why a team's pattern cannot be used, if it cannot. The work at each position must have a bound, which
 * makes the whole search linear while it still runs on the platform's fast engine.
 */
export function patternProblem(source: string): string | undefined {
  try {
    if (new RegExp(source, "u").test("")) return "matches empty text; make it ask for at least one character";
    const { alternatives } = new RegExpParser().parsePattern(source, 0, source.length, { unicode: true });
    if (choiceCost(alternatives, true).steps <= stepsMax) return undefined;
    return "could match the same text in too many ways, and slow every append; lower its repeats' bounds, and avoid a repeat inside or next to another";
  } catch (error) {
    const advice = source.includes("(?i)") ? "; write ignore_case: true in place of (?i)" : "";
    return messageOf(error) + advice;
  }
}

/**
 * The cost of alternatives. `last` says that nothing after them can fail, so the engine never backtracks into
 * them.
 */
function choiceCost(alternatives: AST.Alternative[], last: boolean): Cost {
  return alternatives
    .map(({ elements }) => sequenceCost(elements, last))
    .reduce((sum, cost) => ({ steps: sum.steps + cost.steps, ways: sum.ways + cost.ways }));
}

function sequenceCost(elements: AST.Element[], last: boolean): Cost {
  const total = { steps: 0, ways: 1 };
  for (const [index, element] of elements.entries()) {
    const next = elements[index + 1];
    const { steps, ways } = elementCost(element, last && !next);
    total.steps += total.ways * steps;
    if (!stopsAt(element, next)) total.ways *= ways;
  }
  return total;
}

function elementCost(element: AST.Element, last: boolean): Cost {
  if (element.type === "Backreference")
    throw new Error(`${element.raw} is a backreference, which is not allowed`);
  if (element.type === "Quantifier") return repeatCost(element, last);
  if (!("alternatives" in element)) return { steps: 1, ways: 1 };
  if (element.type !== "Assertion") return choiceCost(element.alternatives, last);
  return { steps: choiceCost(element.alternatives, false).steps, ways: 1 };
}

function repeatCost({ element, min, max, raw }: AST.Quantifier, last: boolean): Cost {
  if (last && isOneCharacter(element)) return { steps: min + 1, ways: 1 };
  if (max === Number.POSITIVE_INFINITY) {
    throw new Error(
      `${raw} has no upper bound, which only one character or class at the very end may lack; write a bound, such as ${element.raw}{${min},${min + 40}}`,
    );
  }
  const once = elementCost(element, false);
  const total = { steps: 0, ways: min === 0 ? 1 : 0 };
  for (let count = 1, ways = 1; count <= max && total.steps <= stepsMax; count++) {
    total.steps += ways * Math.max(once.steps, 1);
    ways *= once.ways;
    if (count >= min) total.ways += ways;
  }
  return total;
}

function isOneCharacter({ type }: AST.Element): boolean {
  return type === "Character" || type === "CharacterClass" || type === "CharacterSet";
}

/** Whether a repeat is followed by a character that it cannot match, so that only its longest run goes on. */
function stopsAt(element: AST.Element, next: AST.Element | undefined): boolean {
  if (element.type !== "Quantifier" || !isOneCharacter(element.element) || next?.type !== "Character") {
    return false;
  }
  const char = String.fromCodePoint(next.value);
  return ["u", "iu"].every((flags) => !new RegExp(element.element.raw, flags).test(char));
}
