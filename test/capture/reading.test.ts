import { TrajectoryError } from "@trajectory/core";
import { parseBatch } from "@trajectory/core/events";
import { LogReader } from "@trajectory/importers";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  atifDocument,
  claudeLog,
  codexLog,
  dshHeader,
  dshLog,
  growingLogs,
  jsonl,
  numbered,
  ownEvents,
  t0,
  zstdFrame,
} from "./logs.ts";

/** Forty messages, as the zstd command compresses them. */
const compressed = Buffer.from(
  "KLUv/QRYXQYAcgkeI7ClGQMMOeoejksC2YRjsp0mYqw1lHuHnLK7e8uUpIdyJ7kYxXtE1vr///////9/27Zt27Zt227btm3bti2CtGkYZlkUJUnW+u3iPdYYKDgwJggiMDiQ0UnNSVOBFaPjnIcHG5HxQfBgMzgU1SICQKMCyNgSAo5VTqgh+Pb/M4BzSg8S+P93EMAhi344MClgViAZhdx4ATDoV/mKXuGVdkVXyxVcdStsRa1Iq2ZVVolVWDl5lV3FNEHQSMbEXvRCY9FlnzimsQriZxEa",
  "base64",
);

function read(file, chunkBytes = 1 << 16) {
  const bytes = Buffer.from(file);
  const reader = new LogReader({ fileName: "log" });
  const items = [];
  for (let at = 0; at < bytes.length; at += chunkBytes)
    items.push(...reader.push(bytes.subarray(at, at + chunkBytes)));
  items.push(...reader.end());
  return {
    events: items.filter(({ kind }) => kind === "event").map(({ sessionId, json }) => ({ sessionId, json })),
    ids: items.flatMap(({ id }) => id ?? []),
    damage: items.filter(({ kind }) => kind === "damage").map(({ line, message }) => `${line} ${message}`),
  };
}

/** A file that is no log is refused with an error of ours. Any other error is a crash. */
function readOrRefuse(file, chunkBytes) {
  try {
    return read(file, chunkBytes);
  } catch (error) {
    if (error instanceof TrajectoryError) return { events: [], damage: [error.message] };
    throw error;
  }
}

const rowsOf = {
  claude: claudeLog(),
  dsh: dshLog(0),
  codex: codexLog(),
  atif: [atifDocument()],
  own: ownEvents,
};

describe.each(Object.entries(rowsOf))("%s rows", (_name, rows) => {
  const clean = jsonl(rows);

  test.each([
    ["a byte-order mark", `\ufeff${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["blank lines", `\n \n${clean.replaceAll("\n", "\n\n")}`],
    ["indented lines", clean.replace(/^\{/gm, " \t{")],
    ["no last newline", clean.trimEnd()],
    ["pretty-printing", rows.map((row) => JSON.stringify(row, null, 2)).join("\n")],
    ["an array on one line", JSON.stringify(rows)],
    ["an array from Windows", `\ufeff${JSON.stringify(rows, null, "\t").replaceAll("\n", "\r\n")}`],
    ["an array without indentation", JSON.stringify(rows, null, 1).replace(/^ +/gm, "")],
  ])("read the same with %s", (_variant, file) => {
    const expected = read(clean);
    expect(expected.events.length).toBeGreaterThan(4);
    expect(expected.damage).toEqual([]);
    expect(read(file)).toEqual(expected);
    expect(read(file, 7)).toEqual(expected);
  });

  test("give events that the server takes, or our own error, whatever value a field holds", () => {
    const places = [];
    const walk = (value, path) => {
      if (path.length > 1) places.push(path);
      if (value && typeof value === "object")
        for (const key of Object.keys(value)) walk(value[key], [...path, key]);
    };
    walk(rows, []);
    const odd = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom(undefined, { toString: 1 }, [null], "__proto__"),
    );
    const edits = fc.array(fc.tuple(fc.constantFrom(...places), odd), { minLength: 1, maxLength: 4 });
    const property = fc.property(edits, (changes) => {
      const changed = JSON.parse(JSON.stringify(rows));
      for (const [path, value] of changes) {
        const holder = path.slice(0, -1).reduce((inner, key) => inner?.[key], changed);
        if (holder && typeof holder === "object") holder[path.at(-1)] = structuredClone(value);
      }
      const { events } = readOrRefuse(jsonl(changed));
      // Our own events are passed on as they are, for the server to judge.
      if (rows === ownEvents) return;
      for (const { sessionId, json } of events) expect(parseBatch(json, sessionId).events).toHaveLength(1);
      expect(new Set(events.map(({ sessionId, json }) => sessionId + JSON.parse(json).id)).size).toBe(
        events.length,
      );
    });
    fc.assert(property, { seed: 6, numRuns: 400 });
  });
});

describe.each(
  Object.entries({ ...growingLogs, "compressed blocks": Buffer.concat([compressed, compressed]) }),
)("%s", (_name, file) => {
  const chunkBytes = fc.integer({ min: 1, max: 3000 });

  test("cut anywhere gives the first events of the whole file, unchanged", () => {
    const whole = read(file).events;
    const property = fc.property(fc.nat(file.length), chunkBytes, (length, size) => {
      const { events } = readOrRefuse(file.subarray(0, length), size);
      expect(events).toEqual(whole.slice(0, events.length));
    });
    fc.assert(property, { seed: 6, numRuns: 300 });
  });

  test("with bytes changed, added or removed crashes nothing and gives whole JSON", () => {
    const edit = fc.tuple(fc.nat(file.length), fc.nat(20), fc.uint8Array({ maxLength: 4 }));
    const property = fc.property(
      fc.array(edit, { minLength: 1, maxLength: 5 }),
      chunkBytes,
      (edits, size) => {
        const changed = edits.reduce(
          (bytes, [at, removed, added]) =>
            Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]),
          file,
        );
        for (const { json } of readOrRefuse(changed, size).events)
          expect(JSON.parse(json)).toBeTypeOf("object");
      },
    );
    fc.assert(property, { seed: 6, numRuns: 300 });
  });
});

describe("damage", () => {
  const lines = ["a", "b", "c"].map((id) => jsonl([{ id, type: "user.message", data: { content: "漢字" } }]));
  const [a, b, c] = lines;

  test("half a third line is reported, and the two before it are read", () => {
    expect(read(a + b + c.slice(0, 20))).toMatchObject({
      ids: ["a", "b"],
      damage: [expect.stringMatching(/^3 is cut short/)],
    });
  });

  test("a cut inside a UTF-8 character is reported", () => {
    const cut = Buffer.from(a + b + c).subarray(0, -5);
    expect(read(cut)).toMatchObject({ ids: ["a", "b"], damage: [expect.stringMatching(/^3 is cut short/)] });
  });

  test("a bad first line, bad bytes, a scalar and endless nesting cost one line each", () => {
    const file = Buffer.concat([
      Buffer.from(`${a.slice(0, 30)}\n${a}`),
      Buffer.from('{"type":"custom","data":{"x":"\xff"}}\n', "latin1"),
      Buffer.from(`${b}7\n{"type":"custom","data":${"[".repeat(10_000)}${"]".repeat(10_000)}}\n${c}`),
    ]);
    const { ids, damage } = read(file);
    expect(ids).toEqual(["a", "b", "c"]);
    expect(damage.map((report) => report.replace(/ \(.*/, ""))).toEqual([
      "1 is not valid JSON",
      "3 is not UTF-8 text",
      "5 is not a JSON object",
      "6 nests deeper than 500 levels",
    ]);
  });

  test("a report does not quote the line, which may hold a secret", () => {
    expect(read(`${a}{"password": hunter2}\n`).damage.join()).not.toContain("hunter2");
  });

  test.each([
    ["a brace", /"b",([^}]*)\}/, '"b",$1'],
    ["a quote", '"b"', '"b'],
  ])("an array element that lost %s costs that element", (_lost, from, to) => {
    const array = JSON.stringify(
      lines.map((line) => JSON.parse(line)),
      null,
      2,
    );
    expect(read(array.replace(from, to))).toMatchObject({
      ids: ["a", "c"],
      damage: [expect.stringMatching(/^9 is not valid JSON/)],
    });
  });

  test("an array without its end is reported", () => {
    expect(read(`[${a},${b}`)).toMatchObject({
      ids: ["a", "b"],
      damage: [expect.stringContaining("no closing ]")],
    });
  });

  test("every zstd frame is read, and a cut last one is reported", () => {
    expect(read(Buffer.concat([zstdFrame(a), compressed, zstdFrame(b)]), 5).ids).toHaveLength(42);
    const cut = Buffer.concat([zstdFrame(a), zstdFrame(b), compressed.subarray(0, -9)]);
    expect(read(cut)).toMatchObject({ ids: ["a", "b"], damage: ["3 is cut short inside a zstd frame"] });
  });

  test("a damaged zstd frame, or one that asks for gigabytes, costs that frame", () => {
    for (const at of [0, 5]) {
      const damaged = zstdFrame(b).fill(0xa0, at, at + 1);
      const file = Buffer.concat([zstdFrame(a), damaged, zstdFrame(c)]);
      expect(read(file)).toMatchObject({
        ids: ["a", "c"],
        damage: [expect.stringMatching(/^2 is in a damaged zstd frame/)],
      });
    }
  });

  test("a DeepSeek Harness log numbered 0, 1, 2, 3, 2, 3, 4 keeps both versions and reports the repeat", () => {
    const say = (id) => [
      "user/message",
      { id, content: [{ type: "text", text: id }], source: { kind: "user" } },
    ];
    const rows = [...numbered(["a", "b", "c", "d"].map(say)), ...numbered(["c", "x", "y"].map(say), 2)];
    const { events, ids, damage } = read(jsonl([dshHeader("s", 0), ...rows]));
    expect(
      events
        .slice(1)
        .map(({ json }) => JSON.parse(json).data.content)
        .join(""),
    ).toBe("abcdcxy");
    expect(new Set(ids).size).toBe(8);
    expect(damage).toEqual(["6 repeats seq 2 after seq 3; both versions are kept"]);
  });

  test("an ATIF step's source may be in any case or a synonym, and an unknown one is reported", () => {
    const clean = jsonl([atifDocument()]);
    const withSource = (source) => read(clean.replace('"source":"user"', `"source":"${source}"`));
    expect(withSource("User")).toEqual(read(clean));
    expect(withSource("human")).toEqual(read(clean));
    expect(withSource("narrator").damage).toEqual([expect.stringContaining("source is not user")]);
  });

  test("a time that cannot be used is reported once, and one that was taken out is not", () => {
    const timed = (time) => read(jsonl(dshLog(4).map((row, index) => (index > 1 ? { ...row, time } : row))));
    expect(timed(t0 / 1000).damage).toEqual([expect.stringMatching(/^3 .*looks like seconds/)]);
    expect(timed("01/03/2026 12:00").damage).toEqual([expect.stringContaining("ISO 8601")]);
    for (const time of [0, "{{time}}", "2026-03-01T12:00:00"]) expect(timed(time).damage).toEqual([]);
    expect(timed(t0 / 1000).events).toHaveLength(timed(t0).events.length);
  });

  test("a file of another kind or encoding is refused with the reason", () => {
    expect(() => read('{"name":"package"}')).toThrow(/No record is of a known format/);
    expect(() => read(Buffer.from(`\ufeff${a}`, "utf16le"))).toThrow(/Line 1 is not UTF-8/);
    expect(() => read(`${a.trim()}\r${a.trim()}\r`)).toThrow(
      /Line 1 holds several lines that end in CR alone/,
    );
  });
});
