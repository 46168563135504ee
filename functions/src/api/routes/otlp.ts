import { isUtf8 } from "node:buffer";
import { TrajectoryError } from "@trajectory/core";
import { writingRoles } from "@trajectory/core/auth";
import { anyObjectSchema, explainIssues, nameSchema } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import {
  exportResponse,
  protobufType,
  readRequest,
  type Signal,
  statusResponse,
} from "../../otlp/protocol.ts";
import type { Receiver } from "../../otlp/receiver.ts";
import { type Route, route } from "../route.ts";

function headerProject({ headers }: Request): string | undefined {
  // A header's value is bytes. Exporters write a name in UTF-8 or in Latin-1, depending on their language.
  const bytes = Buffer.from(headers.get("trajectory-project") ?? "", "latin1");
  const named = nameSchema
    .optional()
    .safeParse(bytes.toString(isUtf8(bytes) ? "utf8" : "latin1") || undefined);
  if (named.success) return named.data;
  throw new TrajectoryError(
    "invalid",
    "invalid_request",
    `The Trajectory-Project header: ${explainIssues(named.error)}.`,
  );
}

export function otlpRoutes(runtime: Runtime): Route[] {
  let receiver: Promise<Receiver> | undefined;
  const signalRoute = (signal: Signal, operationId: string): Route =>
    route({
      method: "post",
      path: `/v1/${signal}`,
      operationId,
      summary: `Send OpenTelemetry ${signal}`,
      description:
        "OTLP/HTTP, in protobuf or JSON, gzip or not. The answer has the request's encoding, and an error is a google.rpc.Status. " +
        "partialSuccess counts what will never be stored, and says why. A passing fault is a 429 or 503, never a 500, on which an exporter would drop its batch.",
      roles: writingRoles,
      query: z.object({
        project: nameSchema
          .optional()
          .describe(
            "For the sessions that this request creates. The Trajectory-Project header does the same.",
          ),
      }),
      rawBody: { "application/json": anyObjectSchema, [protobufType]: undefined },
      responses: {
        200: {
          description: "All is stored, except what partialSuccess counts.",
          contentTypes: ["application/json", protobufType],
        },
      },
      reframeProblem: statusResponse,
      async handle({ query, caller, request }) {
        const project = query.project ?? headerProject(request);
        const body = await readRequest(signal, request);
        receiver ??= import("../../otlp/receiver.ts").then(({ createReceiver }) => createReceiver(runtime));
        return exportResponse(signal, request, await (await receiver)(signal, body, caller, project));
      },
    });
  return [signalRoute("traces", "exportTraces"), signalRoute("logs", "exportLogs")];
}
