import type { App } from "@trajectory/functions/api";
import { gatewayHandler } from "@trajectory/functions/lambda";
import type { APIGatewayProxyEventV2 } from "aws-lambda";

/** Calls the API as API Gateway calls its Lambda function. Each call returns the body as the function does, in base64, or throws. */
export interface Gateway {
  call(method: string, path: string, body?: string): Promise<string>;
  /** `seenSeq` is the head's seq in the last answer, which clients pass on as a hint. */
  append(sessionId: string, body: string, seenSeq?: number): Promise<string>;
  /** Reads a session from its start, a full page at a time. */
  pages(sessionId: string): AsyncGenerator<string>;
}

export const decoded = (body: string): string => Buffer.from(body, "base64").toString();

const invocation = { getRemainingTimeInMillis: () => 29_000 };

export function gatewayTo(app: App, key: string): Gateway {
  const handler = gatewayHandler(() => app);
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  async function call(method: string, path: string, body?: string): Promise<string> {
    const [rawPath = "", rawQueryString = ""] = path.split("?");
    const requestContext = { domainName: "bench.invalid", http: { method }, timeEpoch: Date.now() };
    const event = {
      rawPath,
      rawQueryString,
      headers,
      body,
      isBase64Encoded: false,
      requestContext,
    } as unknown as APIGatewayProxyEventV2;
    const result = await handler(event, invocation);
    const { statusCode = 0, body: answer = "" } = result;
    if (statusCode >= 300) throw new Error(`${method} ${path}: ${statusCode} ${decoded(answer)}`);
    return answer;
  }
  async function* pages(sessionId: string): AsyncGenerator<string> {
    for (let cursor: string | undefined = ""; cursor !== undefined; ) {
      const page = await call("GET", `/v1/sessions/${sessionId}/events?limit=1000&cursor=${cursor}`);
      yield page;
      cursor = /"nextCursor":"([\w-]+)","head"/.exec(decoded(page.slice(-400)))?.[1];
    }
  }
  const append: Gateway["append"] = (sessionId, body, seenSeq) =>
    call(
      "POST",
      `/v1/sessions/${sessionId}/events${seenSeq === undefined ? "" : `?seenSeq=${seenSeq}`}`,
      body,
    );
  return { call, append, pages };
}
