import { createRuntime } from "@trajectory/core/runtime";
import { createApp } from "@trajectory/functions/api";
import { onTestFinished } from "vitest";
import { startTestServer } from "../support/server.ts";
import { scriptedServer } from "./scripted-server.ts";

/** Three instances of the API on one store, which take requests in turn as Lambda's may. Appends and puts are counted. */
export async function threeInstances() {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  const { backends, config } = server.runtime;
  const counts = { appends: 0, puts: 0 };
  const commits = {
    query: (query) => backends.commits.query(query),
    put(commit) {
      counts.puts++;
      return backends.commits.put(commit);
    },
  };
  const apps = [0, 1, 2].map(() =>
    createApp(createRuntime({ ...backends, commits }, config), { auth: true }),
  );
  const { key } = await server.as("agent", "agent");
  const front = await scriptedServer(async ({ method, url, headers, body }, number) => {
    if (method === "POST") counts.appends++;
    const request = { method, headers: { authorization: headers.authorization }, body: body || undefined };
    const response = await apps[number % 3].fetch(new Request(`http://127.0.0.1${url}`, request));
    return { status: response.status, body: await response.text() };
  });
  return { url: front.url, key, counts, requests: front.requests, folder: server.data };
}

/** The head hint of each append, or 0 for none. */
export const hintsOf = (requests) =>
  requests
    .filter(({ method }) => method === "POST")
    .map(({ url }) => Number(new URL(url, "http://127.0.0.1").searchParams.get("seenSeq")));
