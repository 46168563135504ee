import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import type { App } from "../api/app.ts";
import type { Reply, WholeRequest } from "../api/exchange.ts";

export type GatewayHandler = (event: APIGatewayProxyEventV2) => Promise<APIGatewayProxyStructuredResultV2>;

/** An HTTP API event as the request that the local server would have made of the same bytes. */
function toRequest(event: APIGatewayProxyEventV2): WholeRequest {
  const { rawPath, rawQueryString, headers, body = "", requestContext } = event;
  // The gateway may have decoded the path already. Parsing the URL escapes all else, and resolves dots.
  const path = rawPath.replace(/[?#\p{Cc} ]/gu, encodeURIComponent);
  const query = rawQueryString && `?${rawQueryString.replaceAll("#", "%23")}`;
  const { method } = requestContext.http;
  return {
    method: method === "HEAD" ? "GET" : method,
    url: new URL(`https://${requestContext.domainName}${path}${query}`).href,
    // The gateway gives header names in lower case.
    headers: { get: (name) => headers[name] ?? null },
    payload: event.isBase64Encoded ? Buffer.from(body, "base64") : body,
  };
}

/** Lambda returns 6 MiB, and base64 adds a third. */
const bodyBytesMax = 4.5 * 1024 * 1024;
/** A page is joined here: a new buffer for each costs more, in page faults and collection, than the copying. */
const joined = Buffer.allocUnsafeSlow(bodyBytesMax);

function base64Of(parts: readonly Buffer[]): string {
  let length = 0;
  for (const part of parts) {
    joined.set(part, length);
    length += part.length;
  }
  return joined.toString("base64", 0, length);
}

/**
 * Hono routes by a request's method and URL alone, and passes on untouched what a handler returns. The casts
 * rest on that, and test/infra holds the built function to it.
 */
export function gatewayHandler(app: App): GatewayHandler {
  const env = { deliver: (reply: Reply) => reply as unknown as Response };
  return async (event) => {
    const { status, headers, body } = (await app.fetch(
      toRequest(event) as unknown as Request,
      env,
    )) as unknown as Reply;
    return {
      statusCode: status,
      headers,
      // Text would be escaped into JSON, which can double it and take a full page past the limit.
      body: event.requestContext.http.method === "HEAD" ? "" : base64Of(body),
      isBase64Encoded: true,
    };
  };
}
