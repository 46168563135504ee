import { fileURLToPath } from "node:url";
import { createApp } from "../api/app.ts";
import { createCloudRuntime } from "./cloud-runtime.ts";
import { gatewayHandler } from "./gateway.ts";

const viewerFolder = fileURLToPath(new URL("viewer", import.meta.url));

export const handler = gatewayHandler((dropped) =>
  createApp(createCloudRuntime(dropped), { auth: true, viewerFolder }),
);
