import { fileURLToPath } from "node:url";
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import { createApp } from "../api/app.ts";
import { createCloudRuntime } from "./cloud-runtime.ts";
import { toRequest, toResult } from "./gateway.ts";

const viewerFolder = fileURLToPath(new URL("viewer", import.meta.url));
const app = createApp(createCloudRuntime(), { auth: true, viewerFolder });

export async function handler(event: APIGatewayProxyEventV2): Promise<APIGatewayProxyStructuredResultV2> {
  return toResult(await app.fetch(toRequest(event)));
}
