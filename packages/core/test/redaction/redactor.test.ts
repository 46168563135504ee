import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { compileRules } from "../../src/redaction/compile.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { builtInRules } from "../../src/redaction/rules.ts";
import { aws, bedrock, examples, filler, github, installation, pem, tokens } from "./examples.ts";

const redact = createRedactor();
const teamRedactor = (...patterns) => createRedactor(resolveConfig({ redaction: { patterns } }).redaction);
const through = (value, redactor = redact) => JSON.parse(redactor(JSON.stringify(value)).json);
const escapeAll = (text) =>
  `"${text.replace(/[\s\S]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;

describe("built-in rules", () => {
  it("have an example each", () => {
    const texts = [...examples.map(([, ...parts]) => parts.join("")), pem.split("\n")].map((text) =>
      JSON.stringify(text),
    );
    const unused = compileRules(builtInRules).rules.filter(
      ({ pattern }) => !texts.some((text) => new RegExp(pattern).test(text)),
    );
    expect(unused.map(({ prefixes }) => prefixes)).toEqual([]);
  });

  it.each(examples)("mask a %s however it is written", (kind, before, secret, after) => {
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

  it.each(tokens)("mask a whole %s in each place where an agent meets one", (kind, secret) => {
    const places = (value) => [
      `PATH=/bin\nSERVICE_TOKEN=${value}\nHOME=/root`,
      `A=1\u0000B=${value}\u0000`,
      `declare -x CREDENTIAL="${value}"\r\n`,
      `env:\n  credential: '${value}'\n`,
      `> Authorization: Bearer ${value}\r\n> X-Api-Key: ${value}\r\n`,
      `https://example.com/?k=${value}&page=2`,
      `login --with=${value} && echo ${value} | tool`,
      `The key is \`${value}\` (${value}).`,
      ["tool", "--token", value],
      { env: [{ name: "API_KEY", value }], headers: { authorization: `token ${value}` } },
      JSON.stringify({ output: JSON.stringify({ text: `a\n${value}\n` }) }),
    ];
    expect(through(places(secret))).toEqual(places(`[REDACTED:${kind}]`));
  });

  it("mask an installation token that is a URL's password", () => {
    const url = (token) => `https://x-access-token:${token}@github.com/a/b.git`;
    expect(through(url(installation))).toBe(url("[REDACTED:github_token]"));
  });

  it.each(tokens.filter(([kind]) => kind !== "aws_access_key"))(
    "leave no tail of a %s that is longer than usual",
    (kind, secret) => {
      const longer = secret.replace(/(.)(=*|-3)$/, (_, last, end) => last.repeat(30_000) + end);
      expect(through(`${longer} x`)).toBe(`[REDACTED:${kind}] x`);
    },
  );

  it("leave no tail of a private key with thousands of lines, whole or cut off", () => {
    const lines = pem.split("\n");
    const start = [lines[0], ...Array(3000).fill(filler(64)), "Qw=="].join("\n");
    expect(through([`${start}\n${lines.at(-1)}\nx`, start])).toEqual([
      "[REDACTED:private_key]\nx",
      "[REDACTED:private_key]",
    ]);
  });

  it("mask a secret that another runs into", () => {
    const cutOff = pem.split("\n").slice(0, 2).join("\n");
    expect(through(`${cutOff} gl${"rt-"}${filler(51)}.01.${filler(9)}`)).toBe("[REDACTED:private_key]");
    expect(through(`hvs.${filler(90)}${pem}`)).toBe("[REDACTED:vault_token]");
  });

  it("never mask outside a string, or a part of an escape", () => {
    const json = String.raw`{"token":1e100000000000000000001e2,"token\\":1e100000000000000000001e2,"a":"\npm_${filler(36)} \n${filler(51)}JQQJ99${filler(26)}"}`;
    expect(redact(json).json).toBe(json);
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
    ["named_secret", "X-Auth: ", filler(40), ""],
    ["named_secret", "//registry.example.com/:_auth=", filler(40), ""],
    ["named_secret", 'PASSWORD="', "my_pa55(word", '"'],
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
    "api_key = os.environ.get_required_setting2 API_KEY=$OPENAI_API_KEY_FROM_VAULT_2 token: <your-token-goes-here>",
    "SECRET=arn:aws:secretsmanager:eu-west-1:123456789012:secret:db PRIVATE_KEY=/home/ana/.ssh/id_ed25519",
    "docker run -u 1000:1000 ghs_classification_of_hazardous_chemicals_list DB_PASSWORD=changeme",
    "privateKey = secp256k1.utils.randomPrivateKey(); PASSWORD = base64.b64decode(raw)",
    "private_key: ./keys/id_ed25519v2_deploy.pem DB_PASSWORD=/run/secrets/db1",
    "fix auth 9fceb02d0ae598e95dc970b74767f19372d61af8 ghcr.io/acme/auth:9fceb02d0ae598e95dc970b74767f193",
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/payments/database-a1B2c3",
    "git checkout sk-142-fix-s3v4-signature-errors sbp_process_message_v2_with_callback_handler",
    "hvr.some_long_attribute_name_here AQ.getSomethingWithAVeryLongMethodName()",
    "uses: docker://alpine:3.19@sha256:9fceb02d0ae5 http://host:8080?email=ana@example.com",
    `{"nextPageToken":"${filler(40)}","next_token":"${filler(40)}"}`,
  ])("leave ordinary code: %s", (text) => {
    expect(redact(JSON.stringify(text))).toEqual({ json: JSON.stringify(text), kinds: [] });
  });

  it("can be switched off, all or by kind", () => {
    expect(through(aws, createRedactor({ enabled: false }))).toBe(aws);
    expect(through([aws, github], createRedactor({ skip: ["aws_access_key"] }))).toEqual([
      aws,
      "[REDACTED:github_token]",
    ]);
    const setting = `BEDROCK_API_KEY=${bedrock}`;
    expect(through(setting, createRedactor({ skip: ["bedrock_key"] }))).toBe(setting);
  });

  // At this size, quadratic work would run for many minutes and meet the test's timeout.
  it.each([
    "\\",
    "-eyJ",
    "://a:",
    "://a:@@@",
    "Bearer a",
    "TOKEN=",
    "token%3D",
    "PASSWORD=",
    "secret ",
    "ghs_1_.",
    "\\/",
    "A",
    " ",
    `${pem.split("\n")[0]}\n`,
    `${aws} `,
  ])("get through a million characters of %j", (unit) => {
    const text = `${github} ${unit.repeat(1_000_000 / unit.length)}`;
    expect(through(text).startsWith("[REDACTED:github_token] ")).toBe(true);
  });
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

  it("give their name to a secret that the built-in rules know only by its own name", () => {
    const redactor = teamRedactor({ name: "acme", pattern: "acme_[A-Za-z0-9]{32}" });
    expect(through(`ACME_TOKEN=acme_${filler(32)}`, redactor)).toBe("ACME_TOKEN=[REDACTED:acme]");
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
  const pieces = [
    ...examples.flatMap(([, ...parts]) => parts),
    "\\",
    '"',
    "\\n",
    " ",
    "[REDACTED:jwt]",
    "😀",
  ];
  const text = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string())).map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, text, (name, value) => {
      const json = JSON.stringify({ [name]: [value, name] });
      for (const redactor of [redact, server]) {
        const once = redactor(json);
        expect(redactor(once.json)).toEqual(once);
        const byClient = redact(json);
        // A secret that is known only by its name takes the kind of a team's pattern, which a client lacks.
        if (byClient.kinds.includes("named_secret"))
          expect(redactor.sameData(once.json, byClient.json)).toBe(true);
        else expect(redactor(byClient.json)).toEqual(once);
        const escaped = `{${escapeAll(name)}:[${escapeAll(value)},${escapeAll(name)}]}`;
        expect(JSON.parse(redactor(escaped).json)).toEqual(JSON.parse(once.json));
      }
    }),
    { seed: 6, numRuns: 500 },
  );
});
