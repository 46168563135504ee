import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { builtInRules } from "../../src/redaction/rules.ts";

// Secrets are put together at run time, so that no scanner takes this file for a leak.
const filler = (length) => "a1B2c3D4e5F6g7H8".repeat(20).slice(0, length);
const aws = ["AK", "IA", "Q7R2".repeat(4)].join("");
const github = `gh${"p_"}${filler(36)}`;
const pem = generateKeyPairSync("ec", { namedCurve: "P-256" })
  .privateKey.export({ type: "pkcs8", format: "pem" })
  .trim();

/** Kind, the text before the secret, the secret, the text after. */
const shapes = [
  ["private_key", "", pem, "\n"],
  ["private_key", "client-key-data: ", Buffer.from(pem).toString("base64"), ""],
  ["private_key", "", `AGE-SECRET-${"KEY-1"}${filler(58).toUpperCase()}`, ""],
  ["aws_access_key", "X-Amz-Credential=", aws, "/20260101/eu-west-1"],
  ["aws_secret_key", "aws_secret_access_key = ", `${filler(20)}/+${filler(18)}`, ""],
  ["aws_session_token", "export AWS_SESSION_TOKEN='", `${filler(200)}==`, "'"],
  ["azure_key", "AccountKey=", `${filler(86)}==`, ";Endpoint"],
  ["google_api_key", "?key=", `AI${"za"}${filler(35)}`, "&q"],
  ["google_oauth", "", `ya${"29."}${filler(60)}`, ". Next"],
  ["github_token", "\u001b[32m", github, "\u001b[0m"],
  ["github_token", "-", `github_${"pat_"}${filler(82)}`, ""],
  ["gitlab_token", "token%3D", `gl${"pat-"}${filler(20)}`, ""],
  ["slack_token", "", `xo${"xb-"}1234-5678-${filler(24)}`, ""],
  ["slack_webhook", "https://hooks.slack.com/services/", `T0123ABCD/B0123ABCD/${filler(24)}`, ""],
  ["stripe_key", "", `sk_${"live_"}${filler(24)}`, ""],
  ["anthropic_key", "KEY:-", `sk-${"ant-"}api03-${filler(95)}`, "}"],
  ["openai_key", "Bearer ", `sk-${"proj-"}${filler(160)}`, ""],
  ["api_key", "密钥", `sk-${filler(32)}`, "。"],
  ["api_key", "", `gsk_${filler(52)}`, ""],
  ["huggingface_token", "", `hf_${filler(34)}`, ""],
  ["npm_token", "_authToken=", `npm_${filler(36)}`, ""],
  ["pypi_token", "", `pypi-${"AgE"}${filler(80)}`, ""],
  ["sendgrid_key", "", `SG.${filler(22)}.${filler(43)}`, ""],
  ["vault_token", "", `hvs.${filler(90)}`, ""],
  ["trajectory_key", "TRAJECTORY_KEY=", `traj_${"0a".repeat(8)}_${"1b".repeat(24)}`, ""],
  ["jwt", "", `eyJ${filler(20)}.eyJ${filler(40)}.${filler(43)}`, ""],
  ["bearer_token", "-H 'Authorization: Bearer ", filler(32), "'"],
  ["basic_auth", "Authorization: Basic ", btoa("ana:hunter22"), ""],
  ["url_password", "postgres://app:", "s3cr3t!x", "@db.internal/app"],
];

const redact = createRedactor();
const teamRedactor = (...patterns) => createRedactor(resolveConfig({ redaction: { patterns } }).redaction);
const through = (value, redactor = redact) => JSON.parse(redactor(JSON.stringify(value)).json);
const escapeAll = (text) =>
  `"${text.replace(/[\s\S]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;

describe("built-in rules", () => {
  it("have an example each", () => {
    expect(shapes.map(([kind]) => kind)).toEqual(builtInRules.map(({ kind }) => kind));
  });

  it.each(shapes)("mask a %s however it is written", (kind, before, secret, after) => {
    const text = `line\n${before}${secret}${after}`;
    const masked = `line\n${before}[REDACTED:${kind}]${after}`;
    expect(redact(JSON.stringify({ text }))).toEqual({
      json: JSON.stringify({ text: masked }),
      kinds: [kind],
    });
    expect(JSON.parse(redact(escapeAll(text)).json)).toBe(masked);
    expect(JSON.parse(redact(JSON.stringify(text).replaceAll("/", "\\/")).json)).toBe(masked);
    expect(JSON.parse(JSON.parse(through(JSON.stringify(JSON.stringify(text)))))).toBe(masked);
    expect(JSON.parse(through(escapeAll(text)))).toBe(masked);
  });

  it("keep every other character and digit as it was sent", () => {
    const around = (text) => String.raw`{"n":18446744073709551617,"e":1e400,"s":"\u00e9\/x\ud83d ${text}\t"}`;
    expect(redact(around(aws)).json).toBe(around("[REDACTED:aws_access_key]"));
  });

  it("read a member's name as the context of its value, and mask names too", () => {
    expect(through({ SecretAccessKey: filler(40), sha: filler(40), [github]: 1 })).toEqual({
      SecretAccessKey: "[REDACTED:aws_secret_key]",
      sha: filler(40),
      "[REDACTED:github_token]": 1,
    });
  });

  it("mask a key that is cut off, numbered, quoted line by line or split into an array", () => {
    const lines = pem.split("\n");
    const forms = [
      lines.slice(0, 3).join("\n"),
      lines.map((line, index) => `    ${index + 1}→${line}`).join("\r\n"),
      lines.map((line) => `"${line}\\n" +`).join("\n"),
      lines.map((line) => `+${line}`),
    ];
    for (const form of forms) {
      const { json, kinds } = redact(JSON.stringify({ form, next: "kept" }));
      expect(kinds).toEqual(["private_key"]);
      expect(JSON.parse(json).next).toBe("kept");
      for (const line of lines.slice(1, -1)) expect(json).not.toContain(line.slice(4, 20));
    }
  });

  it.each([
    ["a diff", (line) => `+    ${line}`],
    ["line numbers", (line, index) => `${index + 9}: ${line}`],
    ["a listing", (line, index) => `     ${index + 1}\t${line}`],
    ["grep", (line, index) => `deploy/key.pem-${index + 1}-${line}`],
    ["grep with a long path", (line) => `/home/ana/projects/service/config/secrets/key.pem:${line}`],
    ["quotes", (line) => `    '${line}',`],
    ["joined strings", (line) => `+  "${line}\\n" +`],
  ])("mask a key in %s, as an array or cut off", (_name, dress) => {
    const lines = pem.split("\n");
    const dressed = lines.map(dress);
    const body = lines.slice(1, -1).map(() => "[REDACTED:private_key]");
    expect(through([...dressed, "kept"])).toEqual([dressed[0], ...body, dressed.at(-1), "kept"]);

    const encrypted = [lines[0], "Proc-Type: 4,ENCRYPTED", "", lines[1]].map(dress);
    expect(through(encrypted)).toEqual([...encrypted.slice(0, 3), body[0]]);

    const cut = through(`${dressed.slice(0, 3).join("\n")}\nand so on`);
    expect(cut).toMatch(/\[REDACTED:private_key\].*\nand so on$/);
    for (const line of lines.slice(1, 3)) expect(cut).not.toContain(line.slice(-16));
  });

  it.each([
    ["aws_secret_key", 'os.environ["AWS_SECRET_ACCESS_KEY"] = "', filler(40), '"'],
    ["aws_secret_key", 'os.Setenv("AWS_SECRET_ACCESS_KEY", "', filler(40), '")'],
    ["aws_secret_key", 'secretAccessKey := "', filler(40), '"'],
    ["aws_secret_key", "<SecretAccessKey>", filler(40), "</SecretAccessKey>"],
    ["aws_session_token", "<SessionToken>", filler(200), "</SessionToken>"],
    ["url_password", "postgres://app:", "p@ss#w(o,r)d", "@db/app?owner=ana@example.com"],
    ["url_password", "postgres://app:", "pass@word1", "@db?owner=ana@example.com"],
    ["url_password", "redis://:", "@home@", "@cache"],
    ["github_token", "\u001b[38;5;208m", github, ""],
    ["github_token", "token%3d", github, ""],
  ])("mask a %s after %j", (kind, before, secret, after) => {
    expect(through(before + secret + after)).toBe(`${before}[REDACTED:${kind}]${after}`);
  });

  it("leave lines of code that only name a key's header", () => {
    const lines = [`  "${pem.split("\n")[0]}",`, '  "other",', "];"];
    expect(through(lines)).toEqual(lines);
  });

  it.each(["+", "1-", " "])("get through a million characters of %j in a key's line", (unit) => {
    const line = `${unit.repeat(1_000_000 / unit.length)}a!`;
    expect(through([pem.split("\n")[0], line])[1] === line).toBe(true);
  });

  it("leave a base64 image that holds a key's shape, and mask that key alone", () => {
    const image = `${filler(228)}/${aws}+${filler(300)}`;
    const images = [image, image.replace(/.{76}/g, "$&\r\n"), `iVBORw0KGgo${filler(30)}+${aws}/AAAA`];
    expect(through({ images, result: aws })).toEqual({ images, result: "[REDACTED:aws_access_key]" });
  });

  it.each([
    `if (pem.startsWith("${pem.split("\n")[0]}")) return pem.endsWith("${pem.split("\n").at(-1)}");`,
    "const secretAccessKey = process.env.AWS_SECRET_ACCESS_KEY;",
    "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
    "postgres://user:password@localhost:5432 redis://:$PASSWORD@cache http://localhost:3000/@scope",
    "task-runner-configuration-for-the-build sk-learn-compatible-estimator-api npm_config_registry",
    "postgres://app:%(password)s@db http://localhost:3000,ana@example.com ftp://a:b@host",
    'os.environ["AWS_SECRET_ACCESS_KEY"] = credentials.secret_key',
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
  ])("leave ordinary code: %s", (text) => {
    expect(redact(JSON.stringify(text))).toEqual({ json: JSON.stringify(text), kinds: [] });
  });

  it("can be switched off, all or by kind", () => {
    expect(through(aws, createRedactor({ enabled: false }))).toBe(aws);
    expect(through([aws, github], createRedactor({ skip: ["aws_access_key"] }))).toEqual([
      aws,
      "[REDACTED:github_token]",
    ]);
  });

  // At this size, quadratic work would run for many minutes and meet the test's timeout.
  it.each(["\\", "-eyJ", "://a:", "://a:@@@", "Bearer a", "A", " ", `${pem.split("\n")[0]}\n`, `${aws} `])(
    "get through a million characters of %j",
    (unit) => {
      const text = `${github} ${unit.repeat(1_000_000 / unit.length)}`;
      expect(through(text).startsWith("[REDACTED:github_token] ")).toBe(true);
    },
  );
});

describe("a team's patterns", () => {
  it("mask the match, or its group named secret, and say their name", () => {
    const redactor = teamRedactor(
      { name: "badge", pattern: String.raw`\bACME-\d{6}\b` },
      { name: "password", pattern: String.raw`password\s{0,4}=\s{0,4}(?<secret>\S+)`, ignore_case: true },
      { name: "account", pattern: String.raw`CORP\\\w+` },
    );
    const value = [JSON.stringify("x\nACME-123456"), "PASSWORD = 🔑x y", "CORP\\tom", 123456];
    expect(through(value, redactor)).toEqual([
      JSON.stringify("x\n[REDACTED:badge]"),
      "PASSWORD = [REDACTED:password] y",
      "[REDACTED:account]",
      123456,
    ]);
    expect(redactor(JSON.stringify(value)).kinds).toEqual(["account", "badge", "password"]);
  });

  it.each([
    ["(a+)+$", /no upper bound/],
    [String.raw`\w+@corp`, /such as \\w\{1,41\}/],
    ["(a|a){1,30}b", /too many ways/],
    ["a{1,60}a{1,60}a{1,60}b", /too many ways/],
    [String.raw`(a)\1`, /backreference/],
    ["x*", /empty text/],
    ["(?i)key", /ignore_case/],
    ["[a-", /patterns\.0\.pattern: Invalid regular expression/],
  ])("refuse %s in the config", (pattern, message) => {
    expect(() => teamRedactor({ name: "bad", pattern })).toThrow(message);
  });
});

it("gives one result for a retry, for other escapes, and after a client redacted first", () => {
  const server = teamRedactor(
    { name: "caps", pattern: "[A-Z]{8}" },
    { name: "value", pattern: String.raw`=(?<secret>\S+)` },
    { name: "edge", pattern: String.raw`\b\d\d` },
  );
  const pieces = [...shapes.flatMap(([, ...parts]) => parts), "\\", '"', "\\n", " ", "[REDACTED:jwt]", "😀"];
  const text = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string())).map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, text, (name, value) => {
      const json = JSON.stringify({ [name]: [value, name] });
      for (const redactor of [redact, server]) {
        const once = redactor(json);
        expect(redactor(once.json)).toEqual(once);
        expect(redactor(redact(json).json)).toEqual(once);
        const escaped = `{${escapeAll(name)}:[${escapeAll(value)},${escapeAll(name)}]}`;
        expect(JSON.parse(redactor(escaped).json)).toEqual(JSON.parse(once.json));
      }
    }),
    { seed: 6, numRuns: 500 },
  );
});
