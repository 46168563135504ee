import { once } from "node:events";
import { promisify } from "node:util";
import { CreateTableCommand, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { connectDynamoDb } from "@trajectory/aws";
import dynalite from "dynalite";
import { loopback } from "../../contract/loopback.ts";
import { nameOf, type Synthesized } from "../synthesize.ts";
import { type AwsRequest, type Call, jsonCall } from "./call.ts";

/** dynalite with the template's tables. It has no streams, so `onChange` is told of each write to the log. */
export async function startDynamoDb(stack: Synthesized, onChange: (eventName: string, Keys: object) => void) {
  const server = dynalite({ createTableMs: 0 });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = connectDynamoDb(loopback(url));
  const streamed = new Set<string>();
  for (const { id, Properties } of stack.ofType("DynamoDB::Table")) {
    const { KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode } = Properties;
    const TableName = nameOf(id);
    await client.send(
      new CreateTableCommand({
        TableName,
        KeySchema,
        AttributeDefinitions,
        GlobalSecondaryIndexes,
        BillingMode,
      }),
    );
    await waitUntilTableExists({ client, minDelay: 0.01, maxDelay: 0.1, maxWaitTime: 30 }, { TableName });
    if (Properties.StreamSpecification) streamed.add(TableName);
  }

  function call(request: AwsRequest): Call {
    const { operation, input } = jsonCall(request);
    const item = input.Item ?? input.Key;
    const resource = `arn:${input.TableName}${input.IndexName ? `/index/${input.IndexName}` : ""}`;
    const leadingKey = (item?.p ?? input.ExpressionAttributeValues[":p"]).S;
    return {
      needs: [{ action: `dynamodb:${operation}`, resource, leadingKey }],
      async perform() {
        const { host: _, connection: __, ...headers } = request.headers;
        const response = await fetch(url, { method: "POST", headers, body: request.body });
        const eventName = { PutItem: "INSERT", DeleteItem: "REMOVE" }[operation];
        if (response.ok && eventName && streamed.has(input.TableName))
          onChange(eventName, { p: item.p, n: item.n });
        return { status: response.status, body: await response.text() };
      },
    };
  }

  async function close() {
    const closed = promisify(server.close.bind(server))();
    server.closeAllConnections();
    await closed;
  }

  return { call, close };
}
