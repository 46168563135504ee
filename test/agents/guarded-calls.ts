/** The six ways in which a guarded call can end, for any agent that has a shell. */
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { apiClient } from "../support/api.ts";

export const rules = [
  { name: "never", match: { command: "touch denied" }, action: "deny", reason: "Not here." },
  { name: "briefly", match: { command: "touch unanswered" }, action: "ask", timeout_seconds: 1 },
  { name: "ask", match: { command: "touch (approved|refused)" }, action: "ask" },
  { name: "secrets", match: { path: "secret/**" }, action: "deny" },
];

/** Each call makes the file of its name, if it runs. The service goes down before the last. */
export const cases = ["allowed", "denied", "approved", "refused", "unanswered", "outage"];

/** Checks the files, and what the model was told of each call in the last request that it got. */
export function expectOutcomes(project: string, { messages }) {
  expect(cases.filter((name) => readdirSync(project).includes(name))).toEqual(["allowed", "approved"]);
  const told = messages
    .filter(({ role }) => role === "result")
    .map(({ text }) => text)
    .join("\n");
  expect(told).toMatch(
    /"never" forbids it\. Reason: Not here.*local said no\. Reason: Too risky.*nobody answered in time.*could not be checked/s,
  );
}

/** Plays the person who is asked, while `work` runs. */
export async function answering<T>(url: string, work: Promise<T>): Promise<T> {
  const api = apiClient(url);
  let done = false;
  const finished = work.finally(() => (done = true));
  finished.catch(() => undefined);
  while (!done) {
    for (const { id, sessionId, summary } of await api.all("/v1/approvals", "approvals")) {
      const path = `/v1/sessions/${sessionId}/approvals/${id}`;
      if (summary.includes("approved")) await api.post(path, { decision: "allowed" });
      if (summary.includes("refused")) await api.post(path, { decision: "denied", reason: "Too risky." });
    }
    await setTimeout(250);
  }
  return finished;
}

/** Another address for the service, which can go down and come back while the test still reaches the real one. */
export async function startRelay(target: string) {
  const sockets = new Set();
  let sent = "";
  const server = createServer((incoming) => {
    const outgoing = connect(Number(new URL(target).port), "127.0.0.1");
    for (const socket of [incoming, outgoing]) sockets.add(socket.on("error", () => undefined));
    incoming
      .on("data", (bytes) => (sent += bytes))
      .pipe(outgoing)
      .pipe(incoming);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  return {
    url: `http://127.0.0.1:${port}`,
    /** Every key that came with a request. An agent might keep such a variable from its hooks. */
    keys: () => [...new Set(sent.match(/(?<=authorization: Bearer )\S+/gi))],
    down() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
    up: () => once(server.listen(port, "127.0.0.1"), "listening"),
  };
}
