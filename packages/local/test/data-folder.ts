import { onTestFinished } from "vitest";
import { removeFolder, temporaryFolder } from "../../../test/support/server.ts";

/** A new folder that is removed when the running test ends. */
export async function dataFolder(): Promise<string> {
  const folder = await temporaryFolder();
  onTestFinished(() => removeFolder(folder));
  return folder;
}
