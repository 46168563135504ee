import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Synthesized } from "../synthesize.ts";

const payloadBytesMax = 6 * 1024 * 1024;

export interface LambdaOptions {
  /** Where every AWS service is. */
  endpoint: string;
  /** A file of further certificates to trust. */
  certificates?: string;
  aheadMs(): number;
  onLog(line: string): void;
}

/** Runs a function's synthesized asset in a process that has the stack's environment and no other. */
export function startFunction(stack: Synthesized, name: string, options: LambdaOptions) {
  const { endpoint, certificates, aheadMs, onLog } = options;
  const { Code, Handler, Environment, Timeout } = stack.named(`Functions${name.replace("-", "")}`).Properties;
  const child = fork(new URL("function-host.mjs", import.meta.url), [Handler], {
    cwd: join(stack.outdir, `asset.${Code.S3Key.replace(".zip", "")}`),
    execArgv: [],
    stdio: ["ignore", "pipe", "inherit", "ipc"],
    env: {
      ...Environment.Variables,
      NODE_EXTRA_CA_CERTS: certificates,
      AWS_REGION: "us-east-1",
      // The stand-in services tell who is calling by this.
      AWS_ACCESS_KEY_ID: name,
      AWS_SECRET_ACCESS_KEY: "dummy",
      AWS_ENDPOINT_URL: endpoint,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    },
  });
  createInterface(child.stdout).on("line", onLog);
  const exited = once(child, "exit");
  const waiting = new Map();
  child.on("message", (reply) => waiting.get(reply.id)(reply));

  return {
    async invoke(event: unknown) {
      const id = waiting.size;
      const reply = new Promise((resolve) => waiting.set(id, resolve));
      child.send({
        id,
        event: withinLimit(JSON.stringify(event)),
        timeoutMs: Timeout * 1000,
        aheadMs: aheadMs(),
      });
      const { result, error } = await Promise.race([
        reply,
        exited.then(() => ({ error: "its process ended" })),
      ]);
      if (error) throw new Error(`The ${name} function failed: ${error}`);
      return JSON.parse(withinLimit(result));
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}

function withinLimit(payload: string): string {
  if (Buffer.byteLength(payload) > payloadBytesMax) throw new Error("The payload is too large for Lambda.");
  return payload;
}
