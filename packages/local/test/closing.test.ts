import { once } from "node:events";
import { request } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { openBackends } from "../src/backends/open.ts";
import { TableDatabase } from "../src/backends/table-database.ts";
import { dataFolder } from "./data-folder.ts";

const row = { partition: "p", sort: "s", version: 1, body: "{}" };

it("lets a write that dynalite has begun finish before the tables close", async () => {
  const data = await dataFolder();
  const first = await openBackends({ data });
  const { write } = TableDatabase.prototype;
  let resume = () => {};
  const held = vi.spyOn(TableDatabase.prototype, "write").mockImplementationOnce(async function (change) {
    await new Promise<void>((resolve) => {
      resume = resolve;
    });
    return write.call(this, change);
  });
  const writing = first.backends.control.put(row).catch(() => "unacknowledged");
  await expect.poll(() => held.mock.calls).toHaveLength(1);

  const closed = first.close();
  await writing;
  await nextTurn();
  resume();
  await closed;

  const second = await openBackends({ data });
  onTestFinished(second.close);
  expect(await second.backends.control.get(row)).toEqual(row);
});

it("outlives a client that leaves in the middle of a request, and does not wait for one that stalls", async () => {
  const { backends, dynamodbUrl, close } = await openBackends({ data: await dataFolder() });
  async function begin() {
    const headers = { "content-length": "100", expect: "100-continue" };
    const sending = request(dynamodbUrl, { method: "POST", headers }).on("error", () => {});
    await once(sending, "continue");
    return sending;
  }
  (await begin()).destroy();
  await begin();
  expect(await backends.control.put(row)).toBe("stored");
  await close();
});
