import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import { BufferedRequest, BufferedResponse } from "../api/buffered.ts";

/** An HTTP API event as the request that the local server would have made of the same bytes. */
export function toRequest(event: APIGatewayProxyEventV2): Request {
  const { domainName, http } = event.requestContext;
  const url = new URL(`https://${domainName}`);
  // The gateway may have decoded the path already. The setter escapes a `?` or `#` in it again.
  url.pathname = event.rawPath;
  url.search = event.rawQueryString;

  const headers = new Headers();
  // The gateway decodes headers as UTF-8, but `Headers` holds bytes, and throws at any other character.
  for (const [name, value = ""] of Object.entries(event.headers))
    headers.set(name, Buffer.from(value).toString("latin1"));

  if (http.method === "GET" || http.method === "HEAD")
    return new Request(url, { method: http.method, headers });
  const body = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
  headers.set("content-length", String(body.length));
  return new BufferedRequest(url, { method: http.method, headers }, body);
}

/**
 * The body always goes as base64, which adds a third. As text it would be escaped into JSON, which can double
 * it and take a full page past Lambda's 6 MiB.
 */
export async function toResult(response: Response): Promise<APIGatewayProxyStructuredResultV2> {
  const body =
    response instanceof BufferedResponse ? response.buffer : Buffer.from(await response.arrayBuffer());
  return {
    statusCode: response.status,
    headers: Object.fromEntries(response.headers),
    body: body.toString("base64"),
    isBase64Encoded: true,
  };
}
