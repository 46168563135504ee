/** Sends OpenAI Agents' spans to the endpoint that the OTEL_EXPORTER_OTLP_* variables name. */
import { setSession } from "@arizeai/openinference-core";
import { OpenAIAgentsInstrumentation } from "@arizeai/openinference-instrumentation-openai-agents";
import * as agents from "@openai/agents";
import { context } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  // OpenInference spends several attributes on each message, and the default limit of 128 cuts a long history.
  spanLimits: { attributeCountLimit: Number.POSITIVE_INFINITY },
});
provider.register();

// The SDK's default processor would also export each trace to OpenAI.
agents.setTraceProcessors([]);
new OpenAIAgentsInstrumentation({ tracerProvider: provider }).manuallyInstrument(agents);

/** Records every run that `work` starts in this session. */
export const inSession = <T>(sessionId: string, work: () => T): T =>
  context.with(setSession(context.active(), { sessionId }), work);

/** Sends the spans that are still queued. Call it before the process exits. */
export const stopTelemetry = (): Promise<void> => provider.shutdown();
