import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { systemClock } from "@trajectory/core/ports";
import { expect, it, vi } from "vitest";
import { openFileWriter } from "../src/backends/files.ts";
import { createFolderStore } from "../src/backends/folder-store.ts";
import { dataFolder } from "./data-folder.ts";

// A journalling file system flushes all names when it flushes one, so test/disk cannot see a folder that was missed.
const flushed = vi.hoisted(() => [] as string[]);
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const paths = new Map<number, string>();
  return {
    ...fs,
    openSync(path, ...rest) {
      const file = fs.openSync(path, ...rest);
      paths.set(file, path);
      return file;
    },
    fsync: (file, done) =>
      fs.fsync(file, (error) => {
        flushed.push(paths.get(file));
        done(error);
      }),
  };
});

const body = Buffer.from("x");

it.skipIf(process.platform === "win32").each([
  ["is written", (store) => store.create("a/b/new", body), ["", "o", "o/a", "o/a/b"]],
  ["is in the way", (store) => store.create("left/behind", body), ["", "o", "o/left"]],
  ["is read", (store) => store.get("left/behind"), ["", "o", "o/left"]],
  ["is listed", (store) => store.list("left/").next(), ["", "o", "o/left"]],
  ["is deleted", (store) => store.delete("left/behind"), ["o/left"]],
  ["is erased", (store) => store.erase("left/"), ["o"]],
])("flushes the folders of an object that %s before it answers", async (_, act, folders) => {
  const data = await dataFolder();
  // A server that was killed can leave an object whose name it had not flushed.
  await mkdir(join(data, "tmp"));
  await mkdir(join(data, "o/left"), { recursive: true });
  await writeFile(join(data, "o/left/behind"), body);
  const writer = await openFileWriter(data);
  await act(createFolderStore({ root: join(data, "o"), writer, clock: systemClock }));
  expect(flushed).toEqual(expect.arrayContaining(folders.map((folder) => join(data, folder))));
});
