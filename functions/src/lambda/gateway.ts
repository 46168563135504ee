import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import type { App } from "../api/app.ts";
import type { Reply, WholeRequest } from "../api/exchange.ts";

export type GatewayHandler = (event: APIGatewayProxyEventV2) => Promise<APIGatewayProxyStructuredResultV2>;

/** An HTTP API event as the request that the local server would have made of the same bytes. */
function toRequest(event: APIGatewayProxyEventV2): WholeRequest {
  const { rawPath, rawQueryString, headers, body = "", requestContext } = event;
  // The gateway may have decoded the path already. Parsing the URL escapes all else, and resolves dots.
  const path = rawPath.replace(/[?#]/g, encodeURIComponent);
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
      // Base64 adds a third. Text would be escaped into JSON, which can take a full page past Lambda's 6 MiB.
      body: event.requestContext.http.method === "HEAD" ? "" : body.toString("base64"),
      isBase64Encoded: true,
    };
  };
}
