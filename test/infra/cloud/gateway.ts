import { setTimeout as sleep } from "node:timers/promises";
import type { Deployment } from "./deployment.ts";

export interface RequestOptions {
  /** An object is sent as JSON, and text or bytes as they are. */
  body?: object | string | Buffer;
  headers?: Record<string, string>;
}

/** The gateway passes a body of these types as UTF-8 text, whatever its bytes, and any other as base64. */
const textType = /^(?:text\/|application\/(?:json|javascript|xml)\s*(?:;|$))/i;

/** Calls the api function with the events that an HTTP API makes, as the holder of `key`. */
export function gateway(cloud: Deployment, key?: string) {
  /** `target` is a path, which the gateway passes on decoded, and a raw query. */
  async function send(
    method: string,
    target: string,
    { body, headers }: RequestOptions = {},
  ): Promise<Response> {
    const [path, rawQueryString = ""] = target.split("?");
    const type = headers?.["content-type"] ?? "application/json";
    const sent = typeof body === "object" && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
    const isBase64Encoded = sent !== undefined && !textType.test(type);
    const result = await cloud.functions.api.invoke({
      version: "2.0",
      routeKey: "$default",
      rawPath: decodeURIComponent(path),
      rawQueryString,
      headers: {
        "content-type": type,
        ...(key && { authorization: `Bearer ${key}` }),
        ...headers,
      },
      requestContext: { domainName: "trajectory.example", stage: "$default", http: { method } },
      body: sent && Buffer.from(sent).toString(isBase64Encoded ? "base64" : "utf8"),
      isBase64Encoded,
    });
    const bytes = Buffer.from(result.body, result.isBase64Encoded ? "base64" : "utf8");
    return new Response(bytes.length > 0 ? bytes : null, {
      status: result.statusCode,
      headers: result.headers,
    });
  }

  /** Follows a job or a link to its end, and throws unless that is a success. */
  async function follow(method: string, target: string, body?: RequestOptions["body"]): Promise<Response> {
    let response = await send(method, target, { body });
    while (response.status === 202) {
      await cloud.settle();
      response = await send("GET", response.headers.get("location"));
      if (response.status === 202) await sleep(50);
    }
    if (response.status === 303) response = await fetch(response.headers.get("location"));
    if (response.ok) return response;
    const denied = JSON.stringify(cloud.calls.filter(({ allowed }) => !allowed));
    throw new Error(`${method} ${target}: ${await response.text()}\nCalls that were denied: ${denied}`);
  }

  const json = async (method: string, target: string, body?: RequestOptions["body"]) =>
    (await follow(method, target, body)).json();
  return { send, follow, json };
}
