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
  ["is a key's line in an array", ["[REDACTED:private_key]"], [filler(64)]],
  ["is a member's name", { "[REDACTED:jwt]": 1 }, { [installation]: 1 }],
])("knows an event again whose secret %s", (_, stored, sent) => {
  expect(same(stored, sent)).toBe(true);
});

it.each([
  ["adds a pattern", "id ACME-123456.", "id ACME-123456.", { patterns: [badge] }],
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
  ["id [REDACTED:badge]", "id revoked"],
  ["[REDACTED:removed]", "two\nlines"],
  ["echo [REDACTED:removed]", "echo a; rm -rf build"],
  ["rm -rf build", "[REDACTED:anything]"],
  ["[REDACTED:private_key]", "rm -rf /home/ana/Projects/site"],
  ["GET /keys/[REDACTED:jwt]", "GET /keys/[REDACTED:jwt]/delete"],
  [["[REDACTED:jwt]"], [installation, installation]],
  [{ a: "[REDACTED:jwt]" }, { b: installation }],
  ["[REDACTED:jwt]", 5],
])("tells %j from %j", (stored, sent) => {
  expect(same(stored, sent, { patterns: [badge] })).toBe(false);
});

it("tells two secrets apart where masking is off, since the record would have kept either", () => {
  expect(same(github, `${github}A`, { enabled: false })).toBe(false);
});

it("knows a split event again whose secret a newer client masks further", () => {
  const data = (text, sha256) => JSON.stringify({ text, overflow: { parts: 5, sha256, masked: true } });
  const { sameData } = createRedactor();
  expect(sameData(data("ghs_12_[REDACTED:jwt] x", "a"), data("[REDACTED:github_token] x", "b"))).toBe(true);
});

it("tells large events apart that hold no secret, however alike their parts are", () => {
  const today = createRedactor();
  const [stored, sent] = [1_000_000, 1_000_001].map((count) => {
    const line = JSON.stringify({ id: "e", type: "tool.result", data: { text: "line ".repeat(count) } });
    return JSON.stringify(JSON.parse(splitOverflow(line, today)[0]).data);
  });
  expect(today.sameData(stored, sent)).toBe(false);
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
