import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createCommitStore } from "../src/commit-store.ts";
import { connectDynamoDb } from "../src/dynamodb.ts";
import { createObjectStore } from "../src/object-store.ts";
import { connectS3 } from "../src/s3.ts";

const credentials = { accessKeyId: "test", secretAccessKey: "secret", sessionToken: "token" };

/**
 * No emulator throttles, denies or races on demand, so here a server gives AWS's answers in a set order, and
 * repeats the last. For a status of 0 it drops the connection.
 */
export async function answering(...answers: [status: number, body: string, headers?: object][]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: (await buffer(request)).toString() });
    const [status, body, headers] = answers[Math.min(requests.length, answers.length) - 1];
    if (status === 0) response.destroy();
    else response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const lifetime = new AbortController();
  const connection = {
    endpoint,
    region: "eu-west-1",
    credentials: { ...credentials },
    signal: lifetime.signal,
  };
  const commits = createCommitStore(connectDynamoDb(connection), "log");
  const s3 = connectS3(connection);
  return { server, lifetime, requests, commits, s3, objects: createObjectStore(s3, "data") };
}

export const dynamoError = (name) =>
  JSON.stringify({ __type: `com.amazonaws.dynamodb.v20120810#${name}`, message: "arn:aws:iam::1:role/api" });
