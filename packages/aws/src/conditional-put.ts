import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { type DynamoDBClient, PutItemCommand, type PutItemCommandInput } from "@aws-sdk/client-dynamodb";
import type { PutOutcome } from "@trajectory/core/ports";
import { takenOrFail } from "./dynamodb.ts";
import { awsLimits } from "./limits.ts";

type Signer = Awaited<ReturnType<DynamoDBClient["config"]["signer"]>>;
type Request = Parameters<Signer["sign"]>[0];
type Model = { request: Request; signer: Signer };
type Response = { statusCode: number; headers: Record<string, string>; body: Readable };
type Transport = { handle(request: Request): Promise<{ response: Response }> };

/** The headers that are the same in every put. The others name one attempt or one invocation. */
const lastingHeaders = ["host", "content-type", "x-amz-target", "user-agent"];

/** DynamoDB's JSON, for attributes that hold a string, a number or bytes. */
function bodyOf({ Item = {}, ...rest }: PutItemCommandInput): Buffer {
  const item: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(Item)) {
    const { B } = value;
    item[name] = B ? { B: Buffer.from(B.buffer, B.byteOffset, B.length).toString("base64") } : value;
  }
  return Buffer.from(JSON.stringify({ Item: item, ...rest }));
}

/**
 * Sends conditional puts of flat items, which must be safe to repeat. For every call the SDK works out the endpoint,
 * the signer, the user agent and the item's schema anew, and that was 30% of a small append. So it builds only the
 * first request, and later ones are copies with another body, signed and sent by its own signer and connections.
 * Retries, clock skew and errors stay the SDK's: a put that gets no clear answer goes through it again, as do the next ones.
 */
export function conditionalPuts(client: DynamoDBClient): (input: PutItemCommandInput) => Promise<PutOutcome> {
  let model: Model | undefined;
  let leftToSdk = 0;

  // The client caches middleware by class.
  class ObservedPut extends PutItemCommand {
    constructor(input: PutItemCommandInput) {
      super(input);
      this.middlewareStack.add(
        (next) => async (args) => {
          const request = args.request as Request;
          const result = await next(args);
          const headers = Object.entries(request.headers).filter(([name]) => lastingHeaders.includes(name));
          model = {
            request: { ...request, headers: Object.fromEntries(headers), body: undefined },
            signer: await client.config.signer(),
          };
          return result;
        },
        { step: "finalizeRequest" },
      );
    }
  }

  async function sendCopy(
    { request, signer }: Model,
    input: PutItemCommandInput,
  ): Promise<PutOutcome | undefined> {
    const body = bodyOf(input);
    const headers = { "content-length": String(body.length), ...request.headers };
    const signingDate = new Date(Date.now() + client.config.systemClockOffset);
    const signed = await signer.sign({ ...request, headers, body }, { signingDate });
    const { response } = await (client.config.requestHandler as Transport).handle(signed);
    // A proxy's page can be a 200 too.
    if (response.statusCode !== 200 || !response.headers["x-amzn-requestid"])
      return (await text(response.body)).includes('#ConditionalCheckFailedException"') ? "taken" : undefined;
    response.body.resume();
    return "stored";
  }

  return async (input) => {
    if (leftToSdk > 0) leftToSdk--;
    else if (model) {
      const outcome = await sendCopy(model, input).catch(() => undefined);
      if (outcome) return outcome;
      leftToSdk = awsLimits.putsAfterFault;
    }
    return client.send(new ObservedPut(input)).then(() => "stored" as const, takenOrFail);
  };
}
