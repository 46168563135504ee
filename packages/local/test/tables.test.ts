import { ClassicLevel } from "classic-level";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { openBackends } from "../src/backends/open.ts";
import { TableDatabase } from "../src/backends/table-database.ts";
import { dataFolder } from "./data-folder.ts";

// test/disk has the same on a real disk that fills up and loses power.

const row = (sort: string, version = 1) => ({
  partition: "p",
  sort,
  version,
  body: "{}",
  indexes: { size: { partition: "all", sort: `${version}-${sort}` } },
});
const level = ClassicLevel.prototype;

async function open() {
  const data = await dataFolder();
  const { backends, close } = await openBackends({ data });
  onTestFinished(close);
  return { ...backends, folder: data };
}

afterEach(() => void vi.restoreAllMocks());

it("closes the iterator of every query, which would otherwise hold its memory for good", async () => {
  const { control } = await open();
  for (const sort of ["a", "b", "c"]) await control.put({ partition: "p", sort, version: 1, body: "{}" });

  const [opened, closed] = [vi.spyOn(level, "attachResource"), vi.spyOn(level, "detachResource")];
  for (const limit of [1, 10]) await control.query({ partition: "p", limit });
  expect(opened).toHaveBeenCalled();
  await expect.poll(() => closed.mock.calls.length).toBe(opened.mock.calls.length);
});

it("stores an item and its index entries in one flushed write", async () => {
  const { catalog } = await open();
  await catalog.put(row("a"));
  const batch = vi.spyOn(level, "batch");
  await catalog.put(row("a", 2));
  expect(batch.mock.calls).toMatchObject([
    [
      [
        { type: "del", key: expect.stringMatching(/^index-/) },
        { type: "put", key: expect.stringMatching(/^index-/) },
        { type: "put", key: expect.stringMatching(/^item-/) },
      ],
      { sync: true },
    ],
  ]);
});

it("flushes all the writes that arrive during one flush together", async () => {
  const database = await TableDatabase.open(await dataFolder(), true);
  onTestFinished(() => database.close());
  const batch = vi.spyOn(level, "batch");
  const writes = [];
  for (let n = 0; n < 50; n++) {
    writes.push(database.write({ type: "put", key: `key-${n}`, value: n }));
    await Promise.resolve();
  }
  await Promise.all(writes);
  expect(batch.mock.calls.map(([changes]) => changes.length)).toEqual([1, 49]);
});

it("gives the cause of a failed write, and reopens before it judges the next one's condition", async () => {
  const { catalog, folder } = await open();
  await catalog.put(row("a"));
  // LevelDB can recover a write from its log although it reported a failure.
  const { batch, open: reopen } = level;
  vi.spyOn(level, "batch").mockImplementationOnce(async (changes) => {
    vi.spyOn(level, "open").mockImplementationOnce(async function () {
      await reopen.call(this);
      await batch.call(this, changes);
    });
    throw new Error("IO error: 000003.log: No space left on device");
  });

  await expect(catalog.put(row("b"))).rejects.toMatchObject({
    kind: "unavailable",
    code: "disk_full",
    message: expect.stringContaining(folder),
  });
  expect((await catalog.query({ index: "size", partition: "all", limit: 9 })).rows).toEqual([row("a")]);
  expect(await catalog.put({ ...row("b"), body: "1" })).toBe("taken");
  expect(await catalog.put(row("c"))).toBe("stored");
});
