import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Clock } from "@trajectory/core/ports";
import type { Synthesized } from "../synthesize.ts";
import type { Answer, AwsRequest } from "./call.ts";
import { startDynamoDb } from "./dynamodb.ts";
import { type Access, isAllowed } from "./iam.ts";
import { openKms } from "./kms.ts";
import { openS3, s3Error } from "./s3.ts";
import { sqsCall } from "./sqs.ts";
import { ssmCall } from "./ssm.ts";

export interface ServiceOptions {
  clock: Clock;
  onChange(eventName: string, keys: object): void;
  onMessage(queue: string, body: string, delaySeconds: number): void;
}

/** DynamoDB, S3, SQS, KMS and SSM on one loopback port, each call checked against its caller's synthesized policy. */
export async function startServices(stack: Synthesized, { clock, onChange, onMessage }: ServiceOptions) {
  const dynamodb = await startDynamoDb(stack, onChange);
  const parameters = new Map<string, string>();
  const services = {
    dynamodb: dynamodb.call,
    s3: await openS3(join(stack.outdir, "buckets"), clock),
    sqs: (request) => sqsCall(request, onMessage),
    kms: openKms(),
    ssm: (request) => ssmCall(request, parameters),
  };
  const calls: (Access & { caller: string; allowed: boolean })[] = [];
  /** Calls that these match are refused, to see what a function does about it. */
  const outages = new Set<(access: Access & { caller: string }) => boolean>();

  function answer(request: AwsRequest): Answer | Promise<Answer> {
    const scope = request.url.searchParams.get("X-Amz-Credential") ?? request.headers.authorization;
    const [, caller, service] = /([\w-]+)\/\d{8}\/[\w-]+\/(\w+)\//.exec(scope);
    const { needs, perform } = services[service](request);
    const checked = needs.map((access) => ({ ...access, caller, allowed: isAllowed(stack, caller, access) }));
    calls.push(...checked);
    if (checked.every((call) => call.allowed && ![...outages].some((hits) => hits(call)))) return perform();
    return service === "s3"
      ? s3Error(403, "AccessDenied")
      : { status: 400, body: '{"__type":"AccessDeniedException"}' };
  }

  async function serve(request, response) {
    const { method, headers } = request;
    const url = new URL(request.url, "http://127.0.0.1");
    // A function may be stopped in the middle of a request.
    const sent = await buffer(request).catch(() => undefined);
    if (!sent) return;
    const { status = 200, body } = await answer({ method, url, headers, body: sent });
    response.writeHead(status).end(body);
  }

  const underWay = new Set<Promise<unknown>>();
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const serving = serve(request, response).finally(() => underWay.delete(serving));
    underWay.add(serving);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    calls,
    parameters,
    outages,
    async close() {
      server.close();
      server.closeAllConnections();
      // dynalite throws from a callback if it is closed under a write.
      await Promise.all(underWay);
      await dynamodb.close();
    },
  };
}
