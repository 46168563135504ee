import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";

/**
 * An HTTP server on loopback for one test. `answer(request, number, response)` returns
 * `{status?, headers?, body?}`, "drop" to cut the connection, or nothing to leave it open.
 */
export async function scriptedServer(answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const wire = await buffer(incoming).catch(() => undefined);
    if (!wire) return;
    const { method, url, headers } = incoming;
    const body = (headers["content-encoding"] === "gzip" ? gunzipSync(wire) : wire).toString();
    const request = { method, url, headers, body, at: performance.now() };
    const reply = await answer(request, requests.push(request), response);
    if (reply === "drop") incoming.socket.destroy();
    else if (reply) {
      const { status = 200, headers, body = {} } = reply;
      response
        .writeHead(status, headers)
        .end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** Passes a request on to the real server, for a script that stands in front of one. */
export async function forward(target, { method, url, headers, body }) {
  const { authorization = "", "content-type": type = "application/json" } = headers;
  const passed = { "content-type": type, ...(authorization && { authorization }) };
  // The real server may close under a request whose test has ended, and nothing would catch that.
  return fetch(target + url, { method, headers: passed, body: body || undefined })
    .then(async (response) => ({ status: response.status, body: await response.text() }))
    .catch(() => "drop");
}
