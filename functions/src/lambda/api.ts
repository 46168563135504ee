import { fileURLToPath } from "node:url";
import { settingsRecorder } from "@trajectory/core/access";
import { createApp } from "../api/app.ts";
import { createCloudRuntime } from "./cloud-runtime.ts";
import { gatewayHandler } from "./gateway.ts";

const viewerFolder = fileURLToPath(new URL("viewer", import.meta.url));

export const handler = gatewayHandler((dropped) => {
  const runtime = createCloudRuntime(dropped);
  const app = createApp(runtime, { auth: true, viewerFolder });
  // A changed config is deployed as new code, so no request is answered under it before an instance's first.
  const recordSettings = settingsRecorder(runtime);
  return { fetch: async (...request) => (await Promise.all([app.fetch(...request), recordSettings()]))[0] };
});
