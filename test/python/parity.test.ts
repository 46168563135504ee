/** The Python SDK masks, splits and joins as the TypeScript code does. */

import { limits, parseJson, stringifyJson } from "@trajectory/core";
import { joinOverflow, splitOverflow } from "@trajectory/core/events";
import { builtInRules, createRedactor } from "@trajectory/core/redaction";
import fc from "fast-check";
import { expect, test } from "vitest";
import { python } from "./interpreter.ts";

const header = `-----BEGIN ${"PRIVATE"} KEY-----`;
const run = (length) => "7Q".repeat(length).slice(0, length);
const openings = `${header}\n|LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0t|AGE-SECRET-KEY-1|AKIA|SecretAccessKey=|SESSION_TOKEN: |AccountKey=|AIza|ya29.|ghp_|glpat-|xoxb-|hooks.slack.com/services/|sk_live_|sk-ant-api03-|sk-proj-|sk-|hf_|npm_|pypi-AgE|SG.${run(22)}.|hvs.|traj_${"a".repeat(16)}_${"b".repeat(48)}|eyJa.eyJb.|Bearer |Authorization: Basic |://me:|iVBORw0KGgo+|${run(200)}/|`;
const others = [
  `${run(52)}JQQJ99`,
  "api_key=",
  "x-api-key: ",
  "PASSWORD=",
  "discord.com/api/webhooks/1/",
  `dapi${"0a".repeat(16)} `,
  ...["dop_v1_", "rubygems_", "shpat_"].map((prefix) => prefix + "0a".repeat(32)),
];
const edges = fc.constantFrom(
  " ",
  " ",
  "",
  "\n",
  "\\n",
  '\\"',
  "@",
  "\\/",
  "\\u002b",
  "/",
  "-",
  "😀",
  "é",
  "[REDACTED:jwt]",
  "\u001b[0m",
);
const piece = fc.tuple(
  fc.constantFrom(...openings.split("|"), ...builtInRules.flatMap(({ prefixes }) => prefixes), ...others),
  fc.constantFrom(16, 35, 40, 60, 110).map(run),
  edges,
);
const text = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.flat().join(""));

test("masks the same characters", async () => {
  const dressed = fc
    .tuple(
      fc.constantFrom("", "+  ", "12: ", "a/b.pem:3:", '  "'),
      fc.constantFrom(header, header, run(64), run(64), "Qw==", "Version: 1", ""),
      fc.constantFrom("", "", '\\n",', "\n"),
    )
    .map((parts) => parts.join(""));
  const lines = fc.array(fc.oneof(text, dressed, dressed, fc.constantFrom(header, run(64), "", 1)));
  const value = fc.oneof(
    text,
    text.map((each) => JSON.stringify({ each })),
    lines,
    lines.map((each) => each.join("\n")),
    fc.dictionary(fc.constantFrom("SecretAccessKey", "a", `hf_${run(34)}`), text),
  );
  const json = JSON.stringify(fc.sample(value, { seed: 6, numRuns: 4000 }));
  const expected = createRedactor()(json);
  expect(expected.kinds).toEqual([...new Set(builtInRules.map(({ kind }) => kind))].sort());
  const script =
    "import dsh; from dsh.recording.redaction import redact; print(dsh.dumps(redact(dsh.loads(input()))))";
  expect(JSON.parse((await python(["-c", script], {}, json)).stdout)).toEqual(JSON.parse(expected.json));
});

test.each([
  ["one long string", JSON.stringify('😀"\ud83d '.repeat(400_000))],
  ["many small values", `[${Array(500_000).fill("12345678").join(",")}]`],
])("each joins what the other split: %s", async (_, bulk) => {
  const data = `{"n":18446744073709551617,"bulk":${bulk}}`;
  const line = `{"id":"${"e".repeat(128)}","type":"tool.result","data":${data}}`;
  const split =
    "import sys; from dsh.recording.overflow import split_overflow as s; sys.stdout.buffer.write(b'\\n'.join(s(input().encode())))";
  const theirs = (await python(["-c", split], {}, line)).stdout.split("\n");
  expect(Math.max(...theirs.map((each) => Buffer.byteLength(each)))).toBeLessThanOrEqual(
    limits.eventBytesMax,
  );
  expect(joinOverflow(theirs.map(parseJson)).map((event) => stringifyJson(event.data) === data)).toEqual([
    true,
  ]);

  const join = `import dsh
stored = dict(seq=1, timestamp=0, sessionId="s", actor="a", receivedAt=0)
[event] = dsh.join_overflow(dsh.Event.from_dict({**stored, **each}) for each in dsh.loads(input()))
print(dsh.dumps(event.data), end="")`;
  const ours = splitOverflow(line, createRedactor());
  expect(JSON.parse(ours[1]).id).toBe(JSON.parse(theirs[1]).id);
  expect((await python(["-c", join], {}, `[${ours.join(",")}]`)).stdout === data).toBe(true);
});
