/** Sends LangGraph's spans to the endpoint that the OTEL_EXPORTER_OTLP_* variables name. */
import { LangChainInstrumentation } from "@arizeai/openinference-instrumentation-langchain";
import * as callbacks from "@langchain/core/callbacks/manager";
import { awaitAllCallbacks } from "@langchain/core/callbacks/promises";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  // OpenInference spends several attributes on each message, and the default limit of 128 cuts a long history.
  spanLimits: { attributeCountLimit: Number.POSITIVE_INFINITY },
});
provider.register();

new LangChainInstrumentation({ tracerProvider: provider }).manuallyInstrument(callbacks);

/** Options for `invoke` or `stream` that record the run in this session. */
export const inSession = (sessionId: string) => ({ configurable: { thread_id: sessionId } });

/** Sends the spans that are still queued. Call it before the process exits. */
export async function stopTelemetry(): Promise<void> {
  await awaitAllCallbacks();
  await provider.shutdown();
}
