import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { createJsonTelemetry } from "@trajectory/aws";
import { readConfigFile } from "@trajectory/core/config";
import { adminKeyPath, demoSessionId, type LocalServer, startServer } from "@trajectory/local";
import { print } from "../terminal/output.ts";

export interface ServeOptions {
  port: number;
  host: string;
  data: string;
  config?: string;
  demo?: boolean;
  auth?: boolean;
  dynamodbUrl?: string;
  s3Url?: string;
  namePrefix: string;
  verbose?: boolean;
}

export async function serve(options: ServeOptions): Promise<void> {
  process.env.AWS_EC2_METADATA_DISABLED = "true";
  const telemetry = createJsonTelemetry((line) => process.stderr.write(line));
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const server = await startServer({
    ...options,
    auth: options.auth ?? false,
    config: readConfigFile(options.config),
    telemetry: options.verbose ? telemetry : { ...telemetry, info: () => undefined },
    viewerFolder: fileURLToPath(new URL("../viewer", import.meta.url)),
  });
  print(greeting(server, options));
  await stopped;
  await server.close();
  // A long poll may still be sleeping, for a client that has gone.
  process.exit();
}

function greeting({ url, hasDemo }: LocalServer, { data, auth, demo }: ServeOptions): string {
  const lines = [`Trajectory is listening on ${url}`, `Data: ${data}`];
  if (auth) lines.push(`Admin key: ${adminKeyPath(data)} (set TRAJECTORY_KEY to its content)`);
  if (!demo) return lines.join("\n");
  if (hasDemo) lines.push("", `See the example session at ${url}/#/sessions/${demoSessionId}`);
  const key = auth ? ' -H "Authorization: Bearer $TRAJECTORY_KEY"' : "";
  const event = JSON.stringify({ type: "user.message", data: { content: "Hello from curl" } });
  const target = `${url}/v1/sessions/${hasDemo ? demoSessionId : "hello"}/events`;
  return [
    ...lines,
    "",
    "Append an event:",
    `  curl ${target}${key} -H 'Content-Type: application/json' -d '${event}'`,
  ].join("\n");
}
