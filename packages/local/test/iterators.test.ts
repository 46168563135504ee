import dynaliteDb from "dynalite/db/index.js";
import { expect, it, onTestFinished, vi } from "vitest";
import { removeFolder, temporaryFolder } from "../../../test/support/server.ts";
import { openBackends } from "../src/backends/open.ts";

it("closes the iterator of every query, which would otherwise hold its memory for good", async () => {
  const data = await temporaryFolder();
  const create = vi.spyOn(dynaliteDb, "create");
  const { backends, close } = await openBackends({ data });
  onTestFinished(() => close().then(() => removeFolder(data)));
  const { db } = create.mock.results.at(-1).value;
  for (const sort of ["a", "b", "c"])
    await backends.control.put({ partition: "p", sort, version: 1, body: "{}" });

  const [opened, closed] = [vi.spyOn(db, "attachResource"), vi.spyOn(db, "detachResource")];
  for (const limit of [1, 10]) await backends.control.query({ partition: "p", limit });
  expect(opened).toHaveBeenCalled();
  await expect.poll(() => closed.mock.calls.length).toBe(opened.mock.calls.length);
});
