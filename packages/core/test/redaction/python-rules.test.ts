import { expect, test } from "vitest";
import { compileRules } from "../../src/redaction/compile.ts";
import { builtInRules } from "../../src/redaction/rules.ts";

// After a change to the rules: npx vitest run python-rules --update
test("the Python SDK ships the server's own redaction rules", async () => {
  await expect(`${JSON.stringify(compileRules(builtInRules), null, 2)}\n`).toMatchFileSnapshot(
    "../../../python/dsh/recording/redaction_rules.json",
  );
});
