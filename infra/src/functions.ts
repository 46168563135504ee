import { tableNames } from "@trajectory/aws";
import type { Config } from "@trajectory/core/config";
import { bucketNames, queueNames } from "@trajectory/core/ports";
import { type FunctionName, functionNames, variables } from "@trajectory/functions/lambda";
import { RemovalPolicy, Validations } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import {
  Architecture,
  Function as LambdaFunction,
  LoggingFormat,
  RecursiveLoop,
  Runtime,
  SystemLogLevel,
} from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { functionCode } from "./function-code.ts";
import { permissions } from "./permissions.ts";
import { allow, type Resources, statementsFor } from "./policy.ts";
import { recordOf } from "./record-of.ts";
import { timeouts } from "./timeouts.ts";
import { namesInUse } from "./webhooks.ts";

const descriptions: Record<FunctionName, string> = {
  api: "Serves the HTTP API and the viewer",
  project: "Follows the log table's stream and keeps the catalog and snapshots",
  seal: "Seals changed sessions into the ledger and signs checkpoints",
  lifecycle: "Rotates, archives, purges and repairs",
  worker: "Runs exports, and forks and reports too large for a request",
  notify: "Posts notifications to webhooks",
  "admin-key": "Makes an admin key for whoever may invoke it",
};

const memoryMb = 1024;

export class Functions extends Construct {
  readonly byName: Record<FunctionName, LambdaFunction>;
  readonly roles: Record<FunctionName, Role>;
  /** One for all, so that a session can be followed through them, and an alarm needs one filter. */
  readonly logs: LogGroup;

  constructor(
    scope: Construct,
    id: string,
    private readonly resources: Resources,
    private readonly config: Config,
  ) {
    super(scope, id);
    const retention = config.aws.log_retention_days;
    this.logs = new LogGroup(this, "logs", { retention, removalPolicy: RemovalPolicy.DESTROY });
    const names = namesInUse(functionNames, config);
    this.roles = recordOf(names, (name) => this.#role(name));
    this.byName = recordOf(names, (name) => this.#function(name));
    Validations.of(this).acknowledge(
      {
        id: "AwsSolutions-IAM5",
        reason:
          "Object keys hold session ids, so they are matched by pattern, and ListStreams takes no resource.",
      },
      {
        id: "AwsSolutions-L1",
        reason: "The runtime is pinned, so that an upgrade of CDK does not change it.",
      },
    );
  }

  /** Tells the notify function, if there is one, where its messages' links lead. */
  linkTo(url: string): void {
    if (this.resources.queues.names.includes("notify")) this.byName.notify.addEnvironment(variables.url, url);
  }

  #role(name: FunctionName): Role {
    const role = new Role(this, `${name}-role`, { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    const statements = [
      ...allow("logs", ["CreateLogStream", "PutLogEvents"], [this.logs.logGroupArn]),
      ...statementsFor(permissions[name], this.resources, this.config),
    ];
    for (const statement of statements) role.addToPolicy(statement);
    return role;
  }

  #function(name: FunctionName): LambdaFunction {
    const api = name === "api" ? this.config.aws.api : undefined;
    return new LambdaFunction(this, name, {
      description: descriptions[name],
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: functionCode(this, name, this.config),
      handler: "index.handler",
      role: this.roles[name],
      environment: environmentOf(this.resources),
      timeout: timeouts[name],
      memorySize: api?.memory_mb ?? memoryMb,
      reservedConcurrentExecutions: api?.reserved_concurrency,
      logGroup: this.logs,
      loggingFormat: LoggingFormat.JSON,
      // Lambda's own lines about each invocation would be most of the log's bill.
      systemLogLevelV2: SystemLogLevel.WARN,
      // A long job goes on by sending itself a task, which Lambda would stop as a loop after 16 hops.
      recursiveLoop: queueNames.some((queue) => queue === name) ? RecursiveLoop.ALLOW : undefined,
    });
  }
}

function environmentOf({ tables, buckets, queues, signingKey }: Resources): Record<string, string> {
  return Object.fromEntries([
    ...tableNames.map((name) => [variables.table(name), tables.byName[name].tableName]),
    ...bucketNames.map((name) => [variables.bucket(name), buckets.byName[name].bucketName]),
    ...queues.names.map((name) => [variables.queue(name), queues.byName[name].queueUrl]),
    [variables.signingKey, signingKey.keyArn],
  ]);
}
