import { isKind, stringifyJson } from "@trajectory/core";
import { parseBatch, sessionIdPattern } from "@trajectory/core/events";
import { decodeRequest } from "@trajectory/functions/api";
import { SavedOtlp } from "@trajectory/importers/otlp";
import fc from "fast-check";
import protobuf from "protobufjs";
import { expect, it } from "vitest";
import { anyValue, keyValues, logs, nanos, span, traces, turn } from "./telemetry.ts";

const field = (number: number, ...parts: (Uint8Array | string)[]) =>
  protobuf.Writer.create()
    .uint32((number << 3) | 2)
    .bytes(Buffer.concat(parts.map((part) => Buffer.from(part))))
    .finish();
const attribute = (key: string, value: Uint8Array) => field(9, field(1, key), field(2, value));
const requestOf = (...fields: Uint8Array[]) =>
  field(1, field(2, field(2, field(1, "t".repeat(16)), field(2, "s".repeat(8)), ...fields)));

const encoded = requestOf(
  field(5, "execute_tool search"),
  protobuf.Writer.create().uint32(0x39).fixed64(nanos(0)).finish(),
  attribute("large", protobuf.Writer.create().uint32(0x18).int64("9007199254740993").finish()),
  attribute("list", field(5, field(1, field(1, "é")))),
  field(99, "a field from a later version"),
);

const record = (attributes, body = {}) => ({
  attributes: keyValues({ "session.id": "s", ...attributes }),
  body: anyValue(body),
});
const fixture = {
  ...traces(...turn("s").map((args) => span(1, ...args))),
  ...logs(
    record({ "event.name": "codex.tool_result", duration_ms: 5, arguments: "{}" }),
    record({ "event.name": "codex.tool_decision", decision: "approved" }),
    record({ "event.type": "approval/asked", "event.seq": 1 }, { id: "a" }),
    record(
      { "event.type": "assistant/message", "event.seq": 2 },
      { message: { content: [{ type: "text", text: "x" }] } },
    ),
  ),
};

/** A request is either refused as invalid, or made into events that the log accepts. */
function expectSound(read: () => object) {
  let items = [];
  try {
    ({ items } = new SavedOtlp().open(read()).events());
  } catch (error) {
    if (!isKind(error, "invalid")) throw error;
  }
  for (const { sessionId, event } of items) {
    expect(sessionId).toMatch(sessionIdPattern);
    expect(parseBatch(stringifyJson(event), sessionId).events).toHaveLength(1);
  }
}

it("decodes 64-bit values exactly, and skips fields that it does not know", () => {
  const { event } = new SavedOtlp().open(decodeRequest("traces", encoded)).events().items.at(-1);
  expect(event.timestamp).toBe(Number(nanos(0).slice(0, -6)));
  expect(stringifyJson(event.data.span.attributes)).toBe('{"large":9007199254740993,"list":["é"]}');
});

it("refuses every truncation, deep nesting, and a flood of empty messages", () => {
  for (let end = 1; end < encoded.length; end++) {
    expect(() => decodeRequest("traces", encoded.subarray(0, end))).toThrow(/not a protobuf request/);
  }
  const deep = Array(500)
    .fill(0)
    .reduce((inner) => field(5, field(1, inner)), field(1, "x"));
  expect(() => decodeRequest("traces", requestOf(attribute("deep", deep)))).toThrow(/levels deep/);
  expect(() => decodeRequest("logs", Buffer.alloc(4_100_000, Uint8Array.of(0x12, 0)))).toThrow(
    /at most 2,000,000/,
  );
});

it("survives changed bytes in protobuf", () => {
  const edits = fc.array(fc.tuple(fc.nat(encoded.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(edits, fc.constantFrom("traces", "logs"), (changes, signal) => {
      const bytes = Buffer.from(encoded);
      for (const [at, byte] of changes) bytes[at] = byte;
      expectSound(() => decodeRequest(signal, bytes));
    }),
    { seed: 6, numRuns: 2000 },
  );
});

it("survives any value in any place of the JSON", () => {
  const places = (node) =>
    node && typeof node === "object"
      ? Object.keys(node).flatMap((key) => [[node, key], ...places(node[key])])
      : [];
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(undefined, "__proto__", "1e400", "-1", "9".repeat(30), { toString: 1 }),
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(), odd), { minLength: 1, maxLength: 4 }), (changes) => {
      const request = structuredClone(fixture);
      const all = places(request);
      for (const [at, value] of changes) {
        const [node, key] = all[at % all.length];
        node[key] = value;
      }
      expectSound(() => JSON.parse(JSON.stringify(request)));
    }),
    { seed: 6, numRuns: 1000 },
  );
});
