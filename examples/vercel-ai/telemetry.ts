/** Sends the Vercel AI SDK's spans to the endpoint that the OTEL_EXPORTER_OTLP_* variables name. */
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { registerTelemetry } from "ai";

const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();

registerTelemetry(
  new OpenTelemetry({
    enrichSpan: ({ runtimeContext }) => ({ "gen_ai.conversation.id": runtimeContext?.sessionId as string }),
  }),
);

/** Options for `generateText` or `streamText` that record the call in this session. */
export const inSession = (sessionId: string) => ({
  runtimeContext: { sessionId },
  telemetry: { includeRuntimeContext: { sessionId: true } },
});

/** Sends the spans that are still queued. Call it before the process exits. */
export const stopTelemetry = (): Promise<void> => provider.shutdown();
