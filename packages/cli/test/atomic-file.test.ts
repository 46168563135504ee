import { lstat, mkdtemp, readdir, readFile, rm, stat, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { writeFileAtomically } from "../src/atomic-file.ts";

let folder = "";
beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), "trajectory-"));
});
afterEach(() => rm(folder, { recursive: true }));

test("a failure halfway leaves the old file, and nothing else", async () => {
  const path = join(folder, "out.md");
  await writeFile(path, "old");
  async function* failing() {
    yield "half";
    throw new Error("cut");
  }
  await expect(writeFileAtomically(path, failing())).rejects.toThrow("cut");
  expect(await readFile(path, "utf8")).toBe("old");
  expect(await readdir(folder)).toEqual(["out.md"]);
});

test("a link stays a link, and its file stays private", async () => {
  const [path, link] = [join(folder, "out.md"), join(folder, "link")];
  await writeFile(path, "old", { mode: 0o600 });
  await symlink(path, link);
  await writeFileAtomically(link, "new");
  expect(await readFile(path, "utf8")).toBe("new");
  expect((await lstat(link)).isSymbolicLink()).toBe(true);
  expect((await stat(path)).mode & 0o777).toBe(0o600);
});

test("missing folders are made, and a folder is not replaced", async () => {
  await writeFileAtomically(join(folder, "a/b/out.md"), "new");
  await expect(writeFileAtomically(join(folder, "a"), "new")).rejects.toThrow("is a folder");
  expect(await readFile(join(folder, "a/b/out.md"), "utf8")).toBe("new");
});
