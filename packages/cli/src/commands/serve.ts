import { type Command, InvalidArgumentError } from "commander";
import type { ServeOptions } from "../serve/serve.ts";
import { parsePort } from "../usage.ts";

function parseEndpoint(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("Write a URL such as http://127.0.0.1:8000.");
}

export function addServeCommands(program: Command): void {
  program
    .command("serve")
    .description("run the whole service on this machine")
    .option("--port <port>", "the port to listen on", parsePort, 3080)
    .option(
      "--host <address>",
      "the address to listen on; any but loopback needs --auth, and a proxy for TLS",
      "127.0.0.1",
    )
    .option("--data <folder>", "where to keep everything", ".trajectory")
    .option("--config <file>", "the configuration (default: dsh.config.yaml, if there is one)")
    .option("--demo", "record an example session if the store is empty")
    .option(
      "--auth",
      "require keys, and write an admin key to DATA/admin.key if that holds none that works; without this, every request is the admin `local`",
    )
    .option("--dynamodb-url <url>", "use this DynamoDB server, and create the tables there", parseEndpoint)
    .option("--s3-url <url>", "use this S3 server, and create the buckets there", parseEndpoint)
    .option("--name-prefix <prefix>", "what the names of the tables and buckets start with", "trajectory")
    .option("--verbose", "log every request")
    .action(async (options: ServeOptions) => (await import("../serve/serve.ts")).serve(options));
}
