import type { IncomingMessage } from "node:http";
import type { HttpAnswer, SendHttp } from "@trajectory/sdk/internal";

/** One request through Node's own client. Loading `fetch` would take longer than all the rest of a check. */
export const nodeHttp: SendHttp = async (url, { body, redirect, ...options }) => {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url, options, resolve).on("error", reject).end(body),
  );
  return answerOf(url, response);
};

function answerOf(url: URL, response: IncomingMessage): HttpAnswer {
  const status = response.statusCode ?? 0;
  return {
    url: url.href,
    status,
    ok: status >= 200 && status < 300,
    headers: { get: (name) => response.headers[name]?.toString() ?? null },
    body: response,
    async text() {
      let text = "";
      for await (const chunk of response.setEncoding("utf8")) text += chunk;
      return text;
    },
  };
}
