import { expect, it } from "vitest";
import { splitOverflow } from "../../src/events/overflow.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { bedrock, filler, github, installation, pem } from "./examples.ts";

const badge = { name: "badge", pattern: String.raw`ACME-\d{6}` };
const same = (stored, sent, options = {}) =>
  createRedactor(options).sameData(
    JSON.stringify({ text: stored, n: 1 }),
    JSON.stringify({ n: 1, text: sent }),
  );
const tail = `${filler(64)}\n${pem.split("\n").at(-1)}`;

it.each([
  ["was left in the clear", `KEY=${bedrock}\n`, `KEY=${bedrock}\n`],
  ["was masked in part", "a whsec=[REDACTED:stripe_key]+abc= b", `a whsec=whsec_${filler(30)}+abc= b`],
  ["was masked under another kind", "é\n Bearer [REDACTED:bearer_token] x", `é\n Bearer ${installation} x`],
  ["kept its tail", `[REDACTED:private_key]\n${tail}`, `${pem.split("\n").slice(0, 3).join("\n")}\n${tail}`],
  ["comes masked further by its client", "ghs_12_[REDACTED:jwt] x", "[REDACTED:github_token] x"],
  ["is a key's line in an array", ["[REDACTED:private_key]"], [filler(64)]],
  ["is a member's name", { "[REDACTED:jwt]": 1 }, { [installation]: 1 }],
])("knows an event again whose secret %s", (_, stored, sent) => {
  expect(same(stored, sent)).toBe(true);
});

it.each([
  ["adds a pattern", "id ACME-123456.", "id ACME-123456.", { patterns: [badge] }],
  ["removes one", "by [REDACTED:person], at [REDACTED:badge].", "by Ana Lima, at ACME-123456.", {}],
  ["narrows one", "id [REDACTED:badge].", "id ACME-1234.", { patterns: [badge] }],
  ["widens one", "id ACME-[REDACTED:badge] x", "id ACME-123456 x", { patterns: [badge] }],
  ["renames one", "id [REDACTED:staff]", "id ACME-123456", { patterns: [badge] }],
  ["skips a kind", "[REDACTED:github_token] x", `${github} x`, { skip: ["github_token"] }],
  ["turns masking off", "[REDACTED:github_token] x", `${github} x`, { enabled: false }],
])("knows an event again after the team %s", (_, stored, sent, options) => {
  expect(same(stored, sent, options)).toBe(true);
});

it.each([
  ["token [REDACTED:github_token]", "token revoked"],
  ["token [REDACTED:github_token]", `token ${github} && rm -rf build`],
  ["[REDACTED:github_token] ls", `${github} rm`],
  ["[REDACTED:jwt] ls [REDACTED:jwt]", `${installation} rm ${installation}`],
  ["[REDACTED:jwt] ls [REDACTED:jwt]", "[REDACTED:jwt] ls; rm [REDACTED:jwt]"],
  ["[REDACTED:github_token]/a", `${github}/b/a`],
  ["id [REDACTED:badge]", "id ACME-123456 was revoked"],
  ["[REDACTED:removed]", "two\nlines"],
  [["[REDACTED:jwt]"], [installation, installation]],
  [{ a: "[REDACTED:jwt]" }, { b: installation }],
  ["[REDACTED:jwt]", 5],
])("tells %j from %j", (stored, sent) => {
  expect(same(stored, sent, { patterns: [badge] })).toBe(false);
});

it("knows the parts of a large event again, though other masks move where it is split", () => {
  const lines = Array.from({ length: 330_000 }, (_, at) => `line ${at} ok`);
  const split = (redact, last = "end") => {
    const text = `${bedrock}\n${lines.join("\n")} ${last}`;
    const line = JSON.stringify({ id: "e", type: "tool.result", data: { text } });
    return splitOverflow(line, redact).map((json) => JSON.stringify(JSON.parse(json).data));
  };
  const today = createRedactor();
  const stored = split((json) => ({ json }));
  const verdicts = (sent) => sent.map((json, at) => today.sameData(stored[at], json));
  expect(verdicts(split(today))).toEqual(stored.map(() => true));
  expect(verdicts(split(today, "changed")).at(-1)).toBe(false);
});
