import { Delivery } from "@trajectory/cli/capture";
import { limits } from "@trajectory/core";
import { DSHClient } from "@trajectory/sdk";
import { expect, onTestFinished, test } from "vitest";
import { message } from "../support/api.ts";
import { startTestServer } from "../support/server.ts";

const item = (event, more = {}) => ({
  kind: "event",
  sessionId: "s",
  id: event.id,
  line: 1,
  json: JSON.stringify(event),
  ...more,
});

async function delivering() {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  const damage = [];
  const client = new DSHClient({ baseUrl: server.url, retries: 0 });
  const delivery = new Delivery({ client }, (found) => damage.push(found));
  const fillBatch = async (name: string, count = limits.requestEventsMax) => {
    for (let n = 0; n < count; n++) await delivery.take(item(message(`${name}${n}`)));
  };
  return { server, client, delivery, damage, fillBatch };
}

test("skips no event of a refused batch when stored ones are counted while it is on its way", async () => {
  const { delivery, damage, fillBatch } = await delivering();
  await fillBatch("m", limits.requestEventsMax - 1);
  await delivery.take(item({ id: "bad", type: "no.such.type" }));
  await new Promise(setImmediate);
  for (const id of "abc") await delivery.take(item(message(id), { stored: true }));
  await delivery.flush();
  expect(delivery.sessions.get("s")).toEqual({ added: limits.requestEventsMax - 1, duplicates: 3 });
  expect(damage).toHaveLength(1);
});

test("sends nothing after a batch that failed, and reports the failure at every flush", async () => {
  const { server, client, delivery, fillBatch } = await delivering();
  const session = client.session.bind(client);
  client.session = () => {
    client.session = session;
    throw new Error("Lost");
  };
  await fillBatch("first");
  await expect(fillBatch("second")).rejects.toThrow("Lost");
  await expect(delivery.flush()).rejects.toThrow("Lost");
  expect((await server.api.get("/v1/sessions/s")).status).toBe(404);
});
