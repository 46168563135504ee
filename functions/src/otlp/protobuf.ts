/** OTLP's protobuf encoding, to and from its JSON form. Fields that are never stored are skipped. */

import type { Json, JsonObject } from "@trajectory/core";
import { formatCount, limits, messageOf, TrajectoryError } from "@trajectory/core";
import { invalidOtlp } from "@trajectory/importers/otlp";
import protobuf from "protobufjs/minimal.js";

const wire = { varint: 0, fixed64: 1, delimited: 2 };

const bytesOf = (reader: protobuf.Reader): Buffer => {
  const { buffer, byteOffset, length } = reader.bytes();
  return Buffer.from(buffer, byteOffset, length);
};
const bigintOf = ({ high, low }: protobuf.Long): bigint => (BigInt(high) << 32n) | BigInt(low >>> 0);
const finite = (value: number): Json => (Number.isFinite(value) ? value : String(value));

const scalars = {
  string: [wire.delimited, (reader) => bytesOf(reader).toString()],
  id: [wire.delimited, (reader) => bytesOf(reader).toString("hex")],
  bytes: [wire.delimited, (reader) => bytesOf(reader).toString("base64")],
  bool: [wire.varint, (reader) => reader.bool()],
  enum: [wire.varint, (reader) => reader.int32()],
  int64: [wire.varint, (reader) => String(BigInt.asIntN(64, bigintOf(reader.int64())))],
  time: [wire.fixed64, (reader) => String(BigInt.asUintN(64, bigintOf(reader.fixed64())))],
  double: [wire.fixed64, (reader) => finite(reader.double())],
} satisfies Record<string, [number, (reader: protobuf.Reader) => Json]>;

/** A message's fields by number. */
type Message = Record<number, [name: string, type: keyof typeof scalars | Message, repeated?: "repeated"]>;

const anyValue: Message = {};
const keyValue: Message = { 1: ["key", "string"], 2: ["value", anyValue] };
const attributes: Message[number] = ["attributes", keyValue, "repeated"];
Object.assign(anyValue, {
  1: ["stringValue", "string"],
  2: ["boolValue", "bool"],
  3: ["intValue", "int64"],
  4: ["doubleValue", "double"],
  5: ["arrayValue", { 1: ["values", anyValue, "repeated"] }],
  6: ["kvlistValue", { 1: ["values", keyValue, "repeated"] }],
  7: ["bytesValue", "bytes"],
} satisfies Message);

const span: Message = {
  1: ["traceId", "id"],
  2: ["spanId", "id"],
  4: ["parentSpanId", "id"],
  5: ["name", "string"],
  7: ["startTimeUnixNano", "time"],
  8: ["endTimeUnixNano", "time"],
  9: attributes,
  11: ["events", { 1: ["timeUnixNano", "time"], 2: ["name", "string"], 3: attributes }, "repeated"],
  13: ["links", { 1: ["traceId", "id"], 2: ["spanId", "id"], 4: attributes }, "repeated"],
  15: ["status", { 2: ["message", "string"], 3: ["code", "enum"] }],
};

const logRecord: Message = {
  1: ["timeUnixNano", "time"],
  3: ["severityText", "string"],
  5: ["body", anyValue],
  6: attributes,
  9: ["traceId", "id"],
  10: ["spanId", "id"],
  11: ["observedTimeUnixNano", "time"],
  12: ["eventName", "string"],
};

function requestOf(signal: string, member: string, item: Message): Message {
  const scoped: Message = { 1: ["scope", { 1: ["name", "string"] }], 2: [member, item, "repeated"] };
  const grouped: Message = { 1: ["resource", { 1: attributes }], 2: [`scope${signal}`, scoped, "repeated"] };
  return { 1: [`resource${signal}`, grouped, "repeated"] };
}

const requests = {
  traces: requestOf("Spans", "spans", span),
  logs: requestOf("Logs", "logRecords", logRecord),
};

export function decodeRequest(signal: keyof typeof requests, bytes: Uint8Array): JsonObject {
  const reader = protobuf.Reader.create(bytes);
  let fields = 0;

  function decode(message: Message, end: number, depth: number): JsonObject {
    if (depth > limits.nestingMax) throw new Error(`it nests more than ${limits.nestingMax} levels deep`);
    const decoded: JsonObject = {};
    while (reader.pos < end) {
      if (++fields > limits.otlpRequestFieldsMax) throw tooManyFields();
      const tag = reader.uint32();
      const field = message[tag >>> 3];
      if (!field) {
        if (tag >>> 3 === 0) throw new Error("a field has the number 0");
        reader.skipType(tag & 7);
        continue;
      }
      const [name, type, repeated] = field;
      const expected = typeof type === "string" ? scalars[type][0] : wire.delimited;
      if ((tag & 7) !== expected) throw new Error(`${name} has the wrong wire type`);
      const value =
        typeof type === "string"
          ? scalars[type][1](reader)
          : decode(type, reader.uint32() + reader.pos, depth + 1);
      const earlier = decoded[name];
      if (repeated && Array.isArray(earlier)) earlier.push(value);
      else decoded[name] = repeated ? [value] : value;
    }
    if (reader.pos > end) throw new Error("a field runs past the end of its message");
    return decoded;
  }

  try {
    return decode(requests[signal], reader.len, 0);
  } catch (error) {
    if (error instanceof TrajectoryError) throw error;
    throw invalidOtlp(
      `The body is not a protobuf request of ${signal} (${messageOf(error)}). Check the path, Content-Type and Content-Encoding.`,
    );
  }
}

function tooManyFields(): TrajectoryError {
  const message = `A request may hold at most ${formatCount(limits.otlpRequestFieldsMax)} protobuf fields. Lower the exporter's batch size.`;
  return new TrajectoryError("too_large", "request_too_large", message);
}

const tagOf = (field: number, type: number): number => (field << 3) | type;

/** `google.rpc.Status` and both signals' partial success have this shape: a number, then a text. */
function numberAndText(writer: protobuf.Writer, count: number, text: string): protobuf.Writer {
  return writer
    .uint32(tagOf(1, wire.varint))
    .uint32(count)
    .uint32(tagOf(2, wire.delimited))
    .bytes(Buffer.from(text));
}

export function encodeStatus(code: number, message: string): Buffer {
  return Buffer.from(numberAndText(protobuf.Writer.create(), code, message).finish());
}

export function encodePartialSuccess(rejected: number, message: string): Buffer {
  const writer = protobuf.Writer.create().uint32(tagOf(1, wire.delimited)).fork();
  return Buffer.from(numberAndText(writer, rejected, message).ldelim().finish());
}
