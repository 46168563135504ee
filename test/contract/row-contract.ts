import { randomUUID } from "node:crypto";
import type { RowStore } from "@trajectory/core/ports";
import { describe, expect, it } from "vitest";

/** What every RowStore with the catalog's indexes must do. */
export function rowContract(open: () => RowStore) {
  const newRow = (changes = {}) => ({
    partition: randomUUID(),
    sort: "row",
    version: 1,
    body: "{}",
    ...changes,
  });

  async function partitionWith(sorts: string[], body = "{}") {
    const partition = randomUUID();
    for (const sort of sorts) await open().put({ partition, sort, version: 1, body });
    return async (query = {}) => {
      const { rows, more } = await open().query({ partition, limit: 10, ...query });
      return [rows.map((row) => row.sort).join(""), more];
    };
  }

  describe("rows", () => {
    it("come back with every field", async () => {
      const row = newRow({
        body: '{"text":"漢 \\u0000"}',
        expiresAt: 4_000_000_000_123,
        indexes: {
          size: { partition: randomUUID(), sort: "1" },
          due: { partition: randomUUID(), sort: "2" },
        },
      });
      expect(await open().get(row)).toBeUndefined();
      expect(await open().put(row)).toBe("stored");
      expect(await open().get(row)).toStrictEqual(row);
    });

    it("are written only over the version before", async () => {
      const row = newRow();
      expect(await open().put({ ...row, version: 2 })).toBe("taken");
      await open().put(row);
      expect(await open().put(row)).toBe("taken");
      expect(await open().put({ ...row, version: 3 })).toBe("taken");
      const rivals = ["1", "2", "3", "4", "5"].map((body) => ({ ...row, version: 2, body }));
      const outcomes = await Promise.all(rivals.map((rival) => open().put(rival)));
      expect([await open().get(row)]).toEqual(rivals.filter((_, index) => outcomes[index] === "stored"));
    });

    it("are deleted unless they have another version than the one named", async () => {
      const [row, other] = [newRow(), newRow()];
      await Promise.all([open().put(row), open().put(other)]);
      await open().delete(row, 2);
      expect(await open().get(row)).toEqual(row);
      await Promise.all([open().delete(row, 1), open().delete(other)]);
      await Promise.all([open().delete(row, 1), open().delete(other)]);
      expect([await open().get(row), await open().get(other)]).toEqual([undefined, undefined]);
    });

    it("are listed in byte order, between bounds that are both excluded", async () => {
      const list = await partitionWith(["c", "a", "B", "d", "b"]);
      expect(await list()).toEqual(["Babcd", false]);
      expect(await list({ after: "" })).toEqual(["Babcd", false]);
      expect(await list({ after: "a", limit: 2 })).toEqual(["bc", true]);
      expect(await list({ before: "c", descending: true })).toEqual(["baB", false]);
      expect(await list({ after: "a", before: "d" })).toEqual(["bc", false]);
      expect(await list({ after: "a", before: "d", limit: 1 })).toEqual(["b", true]);
      expect(await list({ after: "a", before: "d", limit: 1, descending: true })).toEqual(["c", true]);
      expect(await list({ after: "a", before: "b", limit: 1 })).toEqual(["", false]);
      expect(await list({ after: "c", before: "a" })).toEqual(["", false]);
    });

    it("are all found, page by page, when they pass a megabyte", async () => {
      const list = await partitionWith([..."abcdefg"], "x".repeat(300_000));
      let seen = "";
      for (let more = true; more; ) {
        const page = await list({ after: seen.at(-1) });
        seen += page[0];
        more = page[1];
      }
      expect(seen).toBe("abcdefg");
    });

    it("move in an index, and leave it, as they are rewritten", async () => {
      const partition = randomUUID();
      const at = (sort) => ({ updated: { partition, sort } });
      const [a, b] = [newRow({ indexes: at("1") }), newRow({ indexes: at("2") })];
      const listed = async (query = {}) =>
        (await open().query({ index: "updated", partition, limit: 9, ...query })).rows;
      await Promise.all([open().put(a), open().put(b)]);
      await expect.poll(listed).toEqual([a, b]);
      const moved = { ...a, version: 2, indexes: at("3") };
      await open().put(moved);
      await expect.poll(() => listed({ descending: true })).toEqual([moved, b]);
      expect(await listed({ after: "2", before: "4" })).toEqual([moved]);
      await open().put({ ...b, version: 2, indexes: {} });
      await expect.poll(listed).toEqual([moved]);
    });

    it("come from an index of keys without their bodies", async () => {
      const key = { partition: randomUUID(), sort: "1" };
      const row = newRow({ body: '{"large":true}', indexes: { unsealed: key } });
      await open().put(row);
      await expect
        .poll(() => open().query({ index: "unsealed", partition: key.partition, limit: 5 }))
        .toEqual({ rows: [{ ...row, version: 0, body: "" }], more: false });
    });
  });
}
