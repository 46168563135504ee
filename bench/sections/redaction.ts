import { execFileSync } from "node:child_process";
import { createRedactor } from "@trajectory/core/redaction";
import { type Figure, race, type Section, timeMs } from "../figures.ts";
import { Rig } from "../rig.ts";

const keyHeader = `-----BEGIN ${"PRIVATE"} KEY-----`;

/** Each is repeated to make a text. */
const prose = "The agent read the failing test, changed two lines of the parser, and ran the suite again.\n";
const hostile = {
  "key-like names": "AWS_SECRET_ACCESS_KEY=\nSESSION_TOKEN: none\napi_key = process.env.API_KEY\n",
  "bare names": "TOKEN=auth:",
  "tokens' prefixes": "eyJa.sk- ghs_ ",
  URLs: "://a:",
  "keys' headers": `${keyHeader}\n`,
  "short lines of base64": keyHeader + ` ${"a".repeat(39)}`.repeat(30),
  "escaped slashes": "a\\/",
  masks: "[REDACTED:jwt]",
};
/** Text that is nothing but secrets pays for each mask, so the shortest secret is the worst. */
const secrets = { tokens: `gh${"p_"}${"a1".repeat(18)}\n`, "the shortest passwords": "://:abc@" };

type Texts = Record<string, string>;

async function timesInNode(texts: Texts): Promise<Record<string, number>> {
  const redact = createRedactor();
  const runs = Object.entries(texts).map(([name, text]) => {
    const json = JSON.stringify({ text });
    return [name, async () => void redact(json)];
  });
  return race(7, Object.fromEntries(runs));
}

function timesInPython(texts: Texts): Record<string, number> {
  const script = `import json, sys, timeit
from dsh.recording.redaction import redact
time = lambda text: 1000 * min(timeit.repeat(lambda: redact({"text": text}), number=1, repeat=5))
print(json.dumps({name: time(text) for name, text in json.load(sys.stdin).items()}))`;
  const options = { cwd: "packages/python", input: JSON.stringify(texts), encoding: "utf8" } as const;
  return JSON.parse(execFileSync(process.env.PYTHON ?? "python3", ["-B", "-c", script], options));
}

/** How much longer than prose the worst texts take to redact. The server and the TypeScript SDK share their code. */
export const hostileText: Section = async ({ scale }) => {
  const chars = Math.max(100_000, 500_000 * scale);
  const units = Object.entries({ prose, ...hostile, ...secrets });
  const texts = Object.fromEntries(units.map(([name, unit]) => [name, "".padEnd(chars, unit)]));
  const runtimes = { TypeScript: await timesInNode(texts), Python: timesInPython(texts) };
  return Object.entries(runtimes).flatMap(([runtime, ms]) => {
    const ratioOf = (name: string): number => (ms[name] ?? Number.NaN) / (ms.prose ?? Number.NaN);
    const [worst = ""] = Object.keys(hostile).sort((a, b) => ratioOf(b) - ratioOf(a));
    const figure = (what: string, name: string): Figure => ({
      measure: `Redacting ${what} against prose, ${runtime}`,
      value: ratioOf(name),
      unit: "×",
      mark: { atMost: 5 },
      detail: `${name}: ${Math.round(((ms[name] ?? 0) * 1e6) / chars)} ns a character`,
    });
    return [
      figure("key-like names", "key-like names"),
      figure("the worst near misses", worst),
      ...Object.keys(secrets).map((name) => figure(`only ${name}`, name)),
    ];
  });
};

/** Appends of the corpus, with redaction and without. */
export const redaction: Section = ({ corpus, scale }) =>
  Rig.use(async (rig) => {
    const bodies = [...corpus.bodies(0, 500, 20)];
    let sessions = 0;
    const appending = (enabled: boolean): (() => Promise<number>) => {
      const { api } = rig.coldFunction({ config: { redaction: { enabled } } });
      return async () => {
        const id = `s${sessions++}`;
        await api.call("POST", "/v1/sessions", JSON.stringify({ id }));
        return timeMs(async () => {
          for (const body of bodies) await api.append(id, body);
        });
      };
    };
    const ms = await race(Math.ceil(41 * scale), { on: appending(true), off: appending(false) });
    return [
      {
        measure: "What redaction adds to an append of 20 events",
        value: (ms.on / ms.off - 1) * 100,
        unit: "%",
        mark: { atMost: 15 },
      },
    ];
  });
