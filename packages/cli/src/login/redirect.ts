/** The loopback address to which a provider sends the browser back (RFC 8252, section 7.3). */
import { on, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, minuteMs, TrajectoryError } from "@trajectory/core";

const waitMinutes = 10;

export interface Redirect {
  uri: string;
  /** Waits for the provider's answer to the request that had this state. Other visits are turned away. */
  answerTo(state: string): Promise<URLSearchParams>;
  close(): void;
}

export function loginFailed(message: string): TrajectoryError {
  return new TrajectoryError("unauthenticated", "login_failed", message);
}

export async function listenForRedirect(port: number): Promise<Redirect> {
  const server = createServer().listen(port, "127.0.0.1");
  await once(server, "listening").catch((error) => {
    throw loginFailed(
      `The browser cannot come back to port ${port} (${messageOf(error)}). Free it, or name another that the provider allows with --port.`,
    );
  });
  return {
    // Cognito's documentation allows plain HTTP under this name only.
    uri: `http://localhost:${(server.address() as AddressInfo).port}/`,
    async answerTo(state) {
      const timer = setTimeout(() => server.close().closeAllConnections(), waitMinutes * minuteMs).unref();
      for await (const visit of on(server, "request", { close: ["close"] })) {
        const [request, response] = visit as [IncomingMessage, ServerResponse];
        const answer = new URLSearchParams(request.url?.replace(/^[^?]*/, ""));
        const awaited = answer.get("state") === state;
        response.writeHead(awaited ? 200 : 404, { "content-type": "text/plain", connection: "close" });
        response.end(awaited ? "Close this tab and return to the terminal." : "No sign-in waits for this.");
        if (!awaited) continue;
        clearTimeout(timer);
        return answer;
      }
      throw loginFailed(`The browser did not come back within ${waitMinutes} minutes. Sign in again.`);
    },
    close: () => server.close().closeAllConnections(),
  };
}
