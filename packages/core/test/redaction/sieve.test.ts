import fc from "fast-check";
import { expect, test } from "vitest";
import { maskHint } from "../../src/redaction/masks.ts";
import { builtInRules } from "../../src/redaction/rules.ts";
import { sieveFor } from "../../src/redaction/sieve.ts";

test.each([...builtInRules.map(({ hint }) => hint), maskHint])(
  "the sieve finds all that %s matches",
  (hint) => {
    const holdsHint = sieveFor(hint);
    const matching = fc.stringMatching(new RegExp(`^(?:${hint})$`));
    const before = fc.constantFrom(0, 1, 16_381, 16_382, 16_383, 16_384).map((length) => "測".repeat(length));
    fc.assert(
      fc.property(before, matching, (lead, match) => {
        expect([holdsHint(lead), holdsHint(lead + match)]).toEqual([false, true]);
      }),
      { seed: 1, numRuns: 200 },
    );
  },
);
