import { execFileSync } from "node:child_process";

/** Tests run the bundles that users get, so those must match the source. */
export default function buildFirst() {
  if (process.env.TRAJECTORY_SKIP_BUILD) return;
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { stdio: "inherit" });
}
