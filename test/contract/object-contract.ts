import { hash, randomBytes, randomUUID } from "node:crypto";
import type { ObjectStore } from "@trajectory/core/ports";
import { describe, expect, it } from "vitest";

const MiB = 1024 * 1024;
const bytes = (text: string) => Buffer.from(text);

async function* chunks(whole: Buffer, failure?: Error) {
  for (let at = 0; at < whole.length; at += MiB) yield whole.subarray(at, at + MiB);
  if (failure) throw failure;
}

/** What every ObjectStore must do. */
export function objectContract(open: () => ObjectStore) {
  const text = async (key, range?) => (await open().get(key, range))?.toString();

  async function folderWith(names: string[]) {
    const folder = `${randomUUID()}/`;
    for (const name of names) expect(await open().create(folder + name, bytes(name))).toBe("stored");
    async function list(prefix = "", after?: string) {
      const found = [];
      for await (const { key } of open().list(folder + prefix, after && folder + after))
        found.push(key.slice(folder.length));
      return found;
    }
    return { folder, list };
  }

  describe("objects", () => {
    it("are created by exactly one of many writers", async () => {
      const key = randomUUID();
      const rivals = ["a", "b", "c", "d", "e", "f"];
      const outcomes = await Promise.all(rivals.map((rival) => open().create(key, bytes(rival))));
      expect([await text(key)]).toEqual(rivals.filter((_, index) => outcomes[index] === "stored"));
    });

    it("can be replaced, deleted twice and created again", async () => {
      const key = randomUUID();
      await open().replace(key, bytes("one"));
      await open().replace(key, bytes("two"));
      expect(await text(key)).toBe("two");
      await open().delete(key);
      await open().delete(key);
      expect(await open().get(key)).toBeUndefined();
      expect(await open().create(key, bytes("three"))).toBe("stored");
    });

    it("are read by range, up to their end", async () => {
      const { folder } = await folderWith(["0123456789"]);
      const range = (offset, length) => text(`${folder}0123456789`, { offset, length });
      expect(await Promise.all([range(2, 3), range(8, 50), range(10, 1), range(99, 1), range(3, 0)])).toEqual(
        ["234", "89", "", "", ""],
      );
      expect(await text(`${folder}absent`, { offset: 0, length: 1 })).toBeUndefined();
    });

    it.each([0, 10, 8 * MiB, 17 * MiB + 5])(
      "are streamed in at %i bytes, and never over another",
      async (size) => {
        const [key, whole] = [randomUUID(), randomBytes(size)];
        expect(await open().create(key, chunks(whole))).toBe("stored");
        expect(await open().create(key, chunks(Buffer.alloc(size, 1)))).toBe("taken");
        expect(hash("sha256", await open().get(key))).toBe(hash("sha256", whole));
      },
    );

    it.each([10, 9 * MiB])("do not appear when their stream fails after %i bytes", async (size) => {
      const { folder, list } = await folderWith([]);
      const failure = new Error("the source broke");
      await expect(open().create(`${folder}a`, chunks(Buffer.alloc(size), failure))).rejects.toBe(failure);
      expect(await list()).toEqual([]);
    });

    it("are listed in key order by any prefix, from after a key", async () => {
      const names = ["a-b/1", "a.b", "a/1", "a/2/x", "a/3", "a0", "b"];
      const { list } = await folderWith(names.toReversed());
      expect(await list()).toEqual(names);
      expect(await list("a/")).toEqual(["a/1", "a/2/x", "a/3"]);
      expect(await list("a", "a/2")).toEqual(["a/2/x", "a/3", "a0"]);
      expect(await list("", "a/2/x")).toEqual(["a/3", "a0", "b"]);
      expect(await list("none/")).toEqual([]);
    });

    it("are listed with their size and time", async () => {
      const { folder } = await folderWith(["four"]);
      const { value } = await open().list(folder)[Symbol.asyncIterator]().next();
      expect(value.size).toBe(4);
      expect(Math.abs(value.modifiedAt - Date.now())).toBeLessThan(120_000);
    });

    it("keep keys apart that a file system might not", async () => {
      const names = ["Run/x", "run/x", "run./x", "con/x", `${"A".repeat(128)}/x`, "a:b c%2e+é~"].sort();
      const { folder, list } = await folderWith(names);
      expect(await list()).toEqual(names);
      expect(await Promise.all(names.map((name) => text(folder + name)))).toEqual(names);
    });

    it("are erased by prefix, and no others with them", async () => {
      const { folder, list } = await folderWith(["a/1", "a/2/x", "a1/1", "b1", "b2/x", "c"]);
      await open().erase(`${folder}a/`);
      await open().erase(`${folder}b`);
      await open().erase(`${folder}none/`);
      expect(await list()).toEqual(["a1/1", "c"]);
    });
  });
}
