import { readFileSync } from "node:fs";
import { configSchema } from "@trajectory/core/config";
import { expect, it } from "vitest";
import * as z from "zod";

it("docs/redaction.md has every kind that the config can skip, and no other", () => {
  const kinds = z.toJSONSchema(configSchema.shape.redaction).properties.skip.items.enum;
  const table = readFileSync("docs/redaction.md", "utf8").match(/^\|.*/gm).join("");
  const documented = new Set(table.match(/(?<=`)[a-z_]+(?=`)/g));
  expect(documented, "Edit the table of kinds in docs/redaction.md").toEqual(new Set(kinds));
});
