import { readdir, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Copies } from "@trajectory/importers";
import { expect, onTestFinished, test, vi } from "vitest";
import { removeFolder, temporaryFolder } from "../support/server.ts";
import { claudeRows, jsonl, t0 } from "./logs.ts";

vi.mock("node:fs/promises", { spy: true });

test("a folder of transcripts is listed once, and again only for a fork that appears later", async () => {
  const folder = await temporaryFolder();
  onTestFinished(() => removeFolder(folder));
  async function write(sessionId, uuid, madeAt) {
    const path = join(folder, `${sessionId}.jsonl`);
    await writeFile(path, jsonl([claudeRows(sessionId).user("hello", { uuid })]));
    await utimes(path, new Date(madeAt), new Date(madeAt));
    return path;
  }
  const listings = () => readdir.mock.calls.filter(([path]) => path === folder).length;
  const copies = new Copies();

  const paths = await Promise.all(["a", "b", "c"].map((id) => write(id, `row-${id}`, t0)));
  for (const path of paths) expect((await copies.in(path)).size).toBe(0);
  expect(listings()).toBe(1);

  expect([...(await copies.in(await write("fork", "row-b", t0 + 1000)))]).toEqual([["row:row-b", "b"]]);
  expect((await copies.in(paths[1])).size).toBe(0);
  expect(listings()).toBe(2);
});
