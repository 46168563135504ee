import {
  createDocument,
  type ZodOpenApiOperationObject,
  type ZodOpenApiPathsObject,
  type ZodOpenApiResponseObject,
} from "zod-openapi";
import { version } from "../../../package.json";
import type { Route, RouteResponse } from "./route.ts";
import { problemSchema } from "./schemas/outcomes.ts";

const binary = { type: "string", contentMediaType: "application/octet-stream" } as const;

function describeResponse({
  description,
  schema,
  contentTypes = [],
}: RouteResponse): ZodOpenApiResponseObject {
  const content = [
    ...contentTypes.map((type) => [type, {}]),
    ...(schema ? [["application/json", { schema }]] : []),
  ];
  return content.length > 0 ? { description, content: Object.fromEntries(content) } : { description };
}

function describe(route: Route): ZodOpenApiOperationObject {
  const { operationId, summary, description, params, query, body, rawBody, roles } = route;
  const bodies = Object.entries(body ? { "application/json": body } : (rawBody ?? {}));
  const content = Object.fromEntries(bodies.map(([type, schema]) => [type, { schema: schema ?? binary }]));
  return {
    operationId,
    summary,
    description: [description, roles && `Roles: ${roles.join(", ")}.`].filter(Boolean).join(" ") || undefined,
    requestParams: { ...(params && { path: params }), ...(query && { query }) },
    requestBody: bodies.length > 0 ? { content } : undefined,
    responses: {
      ...Object.fromEntries(
        Object.entries(route.responses).map(([status, response]) => [status, describeResponse(response)]),
      ),
      default: {
        description: "An RFC 9457 problem.",
        content: { "application/problem+json": { schema: problemSchema } },
      },
    },
  };
}

const open = (operationId: string, summary: string): { get: ZodOpenApiOperationObject } => ({
  get: {
    operationId,
    summary,
    security: [],
    responses: { 200: { description: summary, content: { "application/json": {} } } },
  },
});

export function openApiDocument(routes: readonly Route[]): object {
  const paths: ZodOpenApiPathsObject = {
    "/health": open("health", "Whether the service is ready"),
    "/openapi.json": open("openApi", "This document"),
  };
  for (const route of routes) paths[route.path] = { ...paths[route.path], [route.method]: describe(route) };
  return createDocument({
    openapi: "3.1.0",
    info: { title: "Trajectory", version, description: "The flight recorder for AI agents." },
    security: [{ bearer: [] }],
    components: {
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer", description: "An API key or an OIDC token." },
      },
    },
    paths,
  });
}
