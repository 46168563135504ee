import { readFileSync } from "node:fs";
import { configSchema, readConfigFile, resolveConfig } from "@trajectory/core/config";
import { expect, it } from "vitest";
import * as z from "zod";

function keysOf({ properties }, path = []): string[] {
  if (!properties) return [path.join(".")];
  return Object.entries(properties).flatMap(([name, schema]) => keysOf(schema, [...path, name]));
}

it("ships a dsh.config.yaml that says the defaults", () => {
  expect(readConfigFile("dsh.config.yaml")).toEqual(resolveConfig({}));
});

it("documents every key, and no other", () => {
  // A table with another heading, such as "Key of an issuer", describes the items of a list.
  const tables = readFileSync("docs/configuration.md", "utf8").match(/^\| Key +\|.*\n(?:\|.*\n)+/gm);
  const documented = tables.join("").match(/(?<=^\| `)[\w.]+(?=` +\|)/gm);
  expect(documented.sort()).toEqual(keysOf(z.toJSONSchema(configSchema, { io: "input" })).sort());
});
