import { execFile } from "node:child_process";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { tableNames } from "@trajectory/aws";
import { resolveConfig } from "@trajectory/core/config";
import { bucketNames, queueNames } from "@trajectory/core/ports";
import { configFileName, variables } from "@trajectory/functions/lambda";
import { build } from "esbuild";
import { functionBundling } from "../../scripts/build/functions.ts";
import { race, rounded, type Section } from "../figures.ts";

/** The least that any such function loads. */
const bareFunction = `
  import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
  import { PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
  import { Hono } from "hono";
  const [dynamodb, s3] = [new DynamoDBClient({}), new S3Client({})];
  export const handler = new Hono().post("/", () => [dynamodb.send(new PutItemCommand({})), s3.send(new PutObjectCommand({}))]).fetch;`;

const names = [
  ...tableNames.map(variables.table),
  ...bucketNames.map(variables.bucket),
  ...queueNames.map(variables.queue),
];

/** Loading calls no service. Were it to, it would find only a closed port on this machine. */
const env = {
  ...Object.fromEntries(names.map((name) => [name, "unused"])),
  AWS_REGION: "us-east-1",
  AWS_ACCESS_KEY_ID: "bench",
  AWS_SECRET_ACCESS_KEY: "bench",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_EC2_METADATA_DISABLED: "true",
};

async function loadMs(folder: string): Promise<number> {
  const script =
    "const start = performance.now(); await import(process.argv[1]); console.log(performance.now() - start);";
  const args = ["--input-type=module", "--eval", script, pathToFileURL(join(folder, "index.js")).href];
  return Number((await promisify(execFile)(process.execPath, args, { env, cwd: folder })).stdout);
}

/** Each load is in a new process, and includes making the clients and the app. */
export const coldStart: Section = async ({ scale }) => {
  const folder = await mkdtemp(join(tmpdir(), "trajectory-bench-"));
  try {
    const [api, bare] = [join(folder, "api"), join(folder, "bare")];
    await cp("dist/functions/api", api, { recursive: true });
    await writeFile(join(api, configFileName), JSON.stringify(resolveConfig({})));
    await writeFile(join(folder, "package.json"), '{ "type": "module" }');
    await build({
      ...functionBundling,
      stdin: { contents: bareFunction, resolveDir: "." },
      entryNames: "index",
      outdir: bare,
    });
    const ms = await race(Math.ceil(31 * scale), { api: () => loadMs(api), bare: () => loadMs(bare) });
    const detail = `${rounded(ms.api)} ms against ${rounded(ms.bare)} ms`;
    return [
      {
        measure: "Loading the api bundle, against Hono and two AWS clients",
        value: ms.api / ms.bare,
        unit: "×",
        mark: { atMost: 1.5 },
        detail,
      },
    ];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
};
