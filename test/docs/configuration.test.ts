import { readFileSync } from "node:fs";
import { limits } from "@trajectory/core";
import { configSchema, readConfigFile, resolveConfig } from "@trajectory/core/config";
import { expect, it } from "vitest";
import { parse } from "yaml";
import * as z from "zod";

/** Each key at or below `path` with its default, which is "required" or "none" if it has no value. */
function defaultsOf(schema, path = "", required = false) {
  if (schema.properties) {
    return Object.entries(schema.properties).flatMap(([name, member]) =>
      defaultsOf(member, path ? `${path}.${name}` : name, schema.required?.includes(name)),
    );
  }
  if (schema.additionalProperties?.properties) return defaultsOf(schema.additionalProperties, `${path}.NAME`);
  if (schema.items?.properties) return defaultsOf(schema.items, `${path}[]`);
  const value = schema.default ?? (required ? "required" : "none");
  return [[path, value.length === 0 ? "none" : value]];
}

const jsonSchema = z.toJSONSchema(configSchema, {
  unrepresentable: "any",
  // Zod leaves out a default that is parsed before it is used, as the storage prefixes are.
  override({ zodSchema, jsonSchema }) {
    if (zodSchema instanceof z.ZodPrefault) jsonSchema.default = zodSchema.def.defaultValue;
  },
});

it("ships a dsh.config.yaml that says the defaults", () => {
  expect(readConfigFile("dsh.config.yaml")).toEqual(resolveConfig({}));
});

it("docs/configuration.md has every key with its default, and no other", () => {
  const actual = {
    ...Object.fromEntries(defaultsOf(jsonSchema)),
    // The schema leaves this default to the guard, because only a rule that asks may have the key.
    "rules[].timeout_seconds": limits.askSecondsDefault,
  };
  const rows = readFileSync("docs/configuration.md", "utf8").matchAll(/^\| `(.+?)` +\| `?(.+?)`? +\|/gm);
  const documented = Object.fromEntries([...rows].map(([, key, value]) => [key, parse(value)]));
  expect(
    documented,
    "Edit docs/configuration.md: it needs one row for each key, with the default as YAML, none or required",
  ).toEqual(actual);
});
