import type { Config } from "@trajectory/core/config";
import type { QueueName } from "@trajectory/core/ports";
import { Duration } from "aws-cdk-lib";
import { EventSourceMapping, FilterCriteria, FilterRule, StartingPosition } from "aws-cdk-lib/aws-lambda";
import { SqsDlq } from "aws-cdk-lib/aws-lambda-event-sources";
import { Construct } from "constructs";
import type { Functions } from "./functions.ts";
import { allow, type Resources } from "./policy.ts";

export interface TriggersProps extends Resources {
  functions: Functions;
  config: Config;
}

/** The lowest limit that Lambda takes. Jobs may run twice at once, but gain nothing by it. */
const jobConcurrency = 2;

/** Feeds the log table's stream and the queues to their functions. */
export class Triggers extends Construct {
  constructor(
    scope: Construct,
    id: string,
    private readonly props: TriggersProps,
  ) {
    super(scope, id);
    this.#stream();
    for (const name of props.queues.names) this.#queue(name);
  }

  #stream(): void {
    const { functions, tables, queues, config } = this.props;
    const target = functions.byName.project;
    const eventSourceArn = tables.byName.log.tableStreamArn ?? "";
    const statements = [
      ...allow("dynamodb", ["DescribeStream", "GetRecords", "GetShardIterator"], [eventSourceArn]),
      // Lambda demands it, and IAM cannot narrow it to one table.
      ...allow("dynamodb", ["ListStreams"], ["*"]),
    ];
    for (const statement of statements) target.addToRolePolicy(statement);
    new EventSourceMapping(this, "stream", {
      target,
      eventSourceArn,
      startingPosition: StartingPosition.TRIM_HORIZON,
      filters: [FilterCriteria.filter({ eventName: FilterRule.or("INSERT", "MODIFY") })],
      // A shard that takes more commits than this within the window projects its sessions more often.
      batchSize: 10_000,
      // A session is projected once a batch, so a long window is what keeps projection cheap. Waiting approvals do
      // not depend on it: the api function lists them itself.
      maxBatchingWindow: Duration.seconds(config.aws.catalog_delay_seconds),
      // A failing record holds up its shard. One that is given up on costs little: repair finds its session.
      retryAttempts: 5,
      bisectBatchOnError: true,
      reportBatchItemFailures: true,
      onFailure: new SqsDlq(queues.deadLetters),
    });
  }

  #queue(name: QueueName): void {
    const { functions, queues, config } = this.props;
    const target = functions.byName[name];
    const eventSourceArn = queues.byName[name].queueArn;
    const actions = ["ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes"];
    for (const statement of allow("sqs", actions, [eventSourceArn])) target.addToRolePolicy(statement);
    new EventSourceMapping(this, name, {
      target,
      eventSourceArn,
      // A task may need all of its function's time.
      batchSize: 1,
      maxConcurrency: name === "worker" ? config.aws.worker_concurrency : jobConcurrency,
      reportBatchItemFailures: true,
    });
  }
}
