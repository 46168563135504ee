import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const names = ["chromium", "chromium-browser", "google-chrome"];

/** Starts the browser that `TRAJECTORY_CHROMIUM` names, or else the one on PATH. */
export function launchChromium(): Promise<Browser> {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = process.env.TRAJECTORY_CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath)
    throw new Error("Chromium is not on PATH. Install it, or name it in TRAJECTORY_CHROMIUM.");
  // Playwright's own flags turn off updates and sync. These keep whatever is left on this machine.
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({ executablePath, args });
}
