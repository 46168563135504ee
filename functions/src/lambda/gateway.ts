import { secondMs, TrajectoryError } from "@trajectory/core";
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2, Context } from "aws-lambda";
import type { App as HonoApp } from "../api/app.ts";
import { problemOf, problemReply } from "../api/problem.ts";
import { toResponse } from "../api/respond.ts";

type App = Pick<HonoApp, "fetch">;
type Invocation = Partial<Pick<Context, "getRemainingTimeInMillis">>;

export type GatewayHandler = (
  event: APIGatewayProxyEventV2,
  /** Lambda always passes it. A program that calls the handler itself need not. */
  invocation?: Invocation,
) => Promise<APIGatewayProxyStructuredResultV2>;

/** An HTTP API waits this long from when the request reached it, so a cold start counts too. */
const gatewayTimeoutMs = 30 * secondMs;
/** Lambda gives a function this long to load. An event that seems older was replayed, or dated by another clock. */
const coldStartMsMax = 10 * secondMs;
/** Time to send the 503, even if the timer is held up by a stretch of computing. */
const answerMarginMs = 1.5 * secondMs;

function timeLeftMs({ requestContext }: APIGatewayProxyEventV2, invocation?: Invocation): number {
  const ageMs = Date.now() - requestContext.timeEpoch;
  const gatewayLeftMs = gatewayTimeoutMs - (ageMs > 0 && ageMs <= coldStartMsMax ? ageMs : 0);
  const functionLeftMs = invocation?.getRemainingTimeInMillis?.() ?? gatewayLeftMs;
  return Math.min(functionLeftMs, gatewayLeftMs) - answerMarginMs;
}

/** `Headers` holds a byte in each character, as Node's HTTP server delivers them. The gateway has decoded them. */
const asHeaderBytes = (value: string): string =>
  /[\u0100-\uffff]/.test(value) ? Buffer.from(value).toString("latin1") : value;

/** An HTTP API event as the request that the local server would have made of the same bytes. */
function toRequest(event: APIGatewayProxyEventV2): Request {
  const { rawPath, rawQueryString, requestContext } = event;
  // The gateway may have decoded the path already. Parsing the URL escapes all else, and resolves dots.
  const path = rawPath.replace(/[?#\p{Cc} ]/gu, encodeURIComponent);
  const query = rawQueryString && `?${rawQueryString.replaceAll("#", "%23")}`;
  const { method } = requestContext.http;
  const body = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
  const sent = Object.entries({ ...event.headers, "content-length": String(body.length) });
  return new Request(`https://${requestContext.domainName}${path}${query}`, {
    method,
    headers: sent.map(([name, value = ""]) => [name, asHeaderBytes(value)]),
    body: method === "GET" || method === "HEAD" ? undefined : body,
  });
}

function answer(
  app: App,
  event: APIGatewayProxyEventV2,
  timeUp: Promise<void>,
): Response | Promise<Response> {
  let request: Request;
  try {
    request = toRequest(event);
  } catch {
    const detail = "The request's method, path or one of its headers is not valid HTTP.";
    return toResponse(problemReply(problemOf(new TrajectoryError("invalid", "invalid_request", detail))));
  }
  return app.fetch(request, { timeUp });
}

/**
 * Serves an app to an HTTP API. Hono's Lambda adapter is not used, because it cannot take a path that is already decoded.
 *
 * A request that runs out of time is answered while its work is still under way. Lambda freezes that work, and
 * would resume it in the next invocation, perhaps hours later, when a put could land in a slot that has since been
 * trimmed. So the app is then dropped, as a timeout would drop the process: `startApp` is given a signal that must
 * stop its storage calls for good, and the next request gets a new app.
 */
export function gatewayHandler(startApp: (dropped: AbortSignal) => App): GatewayHandler {
  let lifetime = new AbortController();
  let app = startApp(lifetime.signal);
  return async (event, invocation) => {
    let timer: NodeJS.Timeout | undefined;
    const timeUp = new Promise<void>((resolve) => {
      timer = setTimeout(
        () => {
          resolve();
          lifetime.abort();
          lifetime = new AbortController();
          app = startApp(lifetime.signal);
        },
        timeLeftMs(event, invocation),
      );
    });
    try {
      const response = await answer(app, event, timeUp);
      return {
        statusCode: response.status,
        headers: Object.fromEntries(response.headers),
        // Text would be escaped into JSON, which can double it and take a full page past Lambda's limit.
        body: Buffer.from(await response.arrayBuffer()).toString("base64"),
        isBase64Encoded: true,
      };
    } finally {
      clearTimeout(timer);
    }
  };
}
