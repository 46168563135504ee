import { expect, test } from "vitest";
import { compileRules } from "../../src/redaction/compile.ts";
import { builtInRules } from "../../src/redaction/rules.ts";

// The formatter would lay a list of prefixes out differently from `JSON.stringify`, so each is one string.
const joinPrefixes = (name, value) => (name === "prefixes" ? value.join("|") : value);

// After a change to the rules: npx vitest run python-rules --update
test("the Python SDK ships the server's own redaction rules", async () => {
  await expect(`${JSON.stringify(compileRules(builtInRules), joinPrefixes, 2)}\n`).toMatchFileSnapshot(
    "../../../python/dsh/recording/redaction_rules.json",
  );
});
