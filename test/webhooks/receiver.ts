import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const secret = `whsec_${Buffer.alloc(32, "signing key").toString("base64")}`;

/** A webhook's receiver on loopback, for one test. Set `answer` to make it misbehave. */
export async function startReceiver(tls?: { key: Buffer; cert: Buffer }) {
  const receiver = {
    url: "",
    requests: [],
    answer: (response: ServerResponse): unknown => response.end(),
    bodies: () => receiver.requests.map(({ body }) => JSON.parse(body)),
  };
  const server = (tls ? createSecureServer(tls) : createServer()).on("request", async (request, response) => {
    receiver.requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    receiver.answer(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  receiver.url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}/hook/private-path`;
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return receiver;
}
