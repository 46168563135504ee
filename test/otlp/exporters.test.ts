import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { OTLPLogExporter as JsonLogs } from "@opentelemetry/exporter-logs-otlp-http";
import { OTLPLogExporter as ProtobufLogs } from "@opentelemetry/exporter-logs-otlp-proto";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { LoggerProvider, SimpleLogRecordProcessor } from "@opentelemetry/sdk-logs";
import { BasicTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { afterAll, expect, it } from "vitest";
import { startTestServer } from "../support/server.ts";
import { turn, turnReport } from "./telemetry.ts";

const server = await startTestServer({ auth: true });
const agent = await server.as("helper", "agent", ["web", "data"]);
afterAll(() => server.close());

const resource = resourceFromAttributes({ "service.name": "helper", "trajectory.project": "data" });
const options = (signal: string, compression: string) => ({
  url: `${server.url}/v1/${signal}`,
  headers: { authorization: `Bearer ${agent.key}` },
  compression,
  timeoutMillis: 60_000,
});

const encodings = [
  { name: "json", compression: "none", Traces: JsonTraces, Logs: JsonLogs },
  { name: "json", compression: "gzip", Traces: JsonTraces, Logs: JsonLogs },
  { name: "protobuf", compression: "none", Traces: ProtobufTraces, Logs: ProtobufLogs },
  { name: "protobuf", compression: "gzip", Traces: ProtobufTraces, Logs: ProtobufLogs },
];

it.each(encodings)(
  "takes spans in $name ($compression), a request each, children first",
  async ({ name, compression, Traces }) => {
    const conversation = `${name}-${compression}`;
    const spanProcessors = [new SimpleSpanProcessor(new Traces(options("traces", compression)))];
    const provider = new BasicTracerProvider({ resource, spanProcessors });
    const spans = new Map();
    for (const [id, parent, attributes] of turn(conversation, true).toSorted(([a], [b]) => a - b)) {
      const context = parent ? trace.setSpan(ROOT_CONTEXT, spans.get(parent)) : ROOT_CONTEXT;
      spans.set(id, provider.getTracer("test").startSpan(`span ${id}`, { attributes }, context));
    }
    for (const [id] of turn(conversation)) {
      spans.get(id).end();
      await provider.forceFlush();
    }
    await provider.shutdown();

    expect((await agent.get(`/v1/sessions/${conversation}/report`)).body).toMatchObject(turnReport);
    expect((await agent.get(`/v1/sessions/${conversation}`)).body).toMatchObject({
      owner: "key:helper",
      project: "data",
    });
    const said = await agent.events(conversation, "type=user.message,agent.message");
    expect(said.map(({ data }) => data.content)).toEqual(["Fix the 見出し", "Fixed."]);
  },
);

it.each(encodings)(
  "takes log records in $name ($compression) with every kind of value",
  async ({ name, compression, Logs }) => {
    const id = `logs-${name}-${compression}`;
    const processors = [new SimpleLogRecordProcessor({ exporter: new Logs(options("logs", compression)) })];
    const provider = new LoggerProvider({ resource, processors });
    const body = {
      text: "é😀",
      yes: true,
      no: false,
      zero: 0,
      negative: -(2 ** 40),
      half: 0.5,
      list: [1, { a: "b" }],
    };
    const timestamp = Date.UTC(2026, 2, 1, 12);
    const record = { eventName: "note", timestamp, attributes: { "session.id": id } };
    provider.getLogger("test").emit({ ...record, body: { ...body, bytes: Uint8Array.of(1, 255) } });
    await provider.shutdown();

    const stored = (await agent.events(id)).at(-1);
    expect(stored).toMatchObject({ timestamp, data: { name: "note", scope: "test", channel: "logs" } });
    expect(stored.data.body).toEqual({ ...body, bytes: "Af8=" });
  },
);
