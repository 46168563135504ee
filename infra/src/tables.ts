import { type KeyAttribute, type KeyDefinition, type TableName, tableNames, tables } from "@trajectory/aws";
import { RemovalPolicy } from "aws-cdk-lib";
import { AttributeType, BillingMode, ProjectionType, StreamViewType, Table } from "aws-cdk-lib/aws-dynamodb";
import { AnyPrincipal, Effect, type IRole, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { Construct } from "constructs";
import { recordOf } from "./record-of.ts";

/** The four tables. They outlive the stack, and renaming this construct or one of them would replace them. */
export class Tables extends Construct {
  readonly byName: Record<TableName, Table>;

  constructor(
    scope: Construct,
    id: string,
    private readonly encryptionKey?: IKey,
  ) {
    super(scope, id);
    this.byName = recordOf(tableNames, (name) => this.#table(name));
  }

  /** Binds every principal in the account, until an administrator changes the table's policy. */
  keepLogAppendOnly(eraser: IRole): void {
    const deny = { effect: Effect.DENY, principals: [new AnyPrincipal()], resources: ["*"] };
    const rewrites = ["UpdateItem", "BatchWriteItem", "PartiQLUpdate", "PartiQLDelete"];
    const { log } = this.byName;
    log.addToResourcePolicy(
      new PolicyStatement({ ...deny, actions: rewrites.map((name) => `dynamodb:${name}`) }),
    );
    log.addToResourcePolicy(
      new PolicyStatement({
        ...deny,
        actions: ["dynamodb:DeleteItem"],
        conditions: { ArnNotEquals: { "aws:PrincipalArn": eraser.roleArn } },
      }),
    );
  }

  #table(name: TableName): Table {
    const definition = tables[name];
    const table = new Table(this, name, {
      ...keysOf(definition),
      billingMode: BillingMode.PAY_PER_REQUEST,
      timeToLiveAttribute: definition.timeToLive,
      // A stream record is a hint that a session moved. Its consumer reads the table.
      stream: name === "log" ? StreamViewType.KEYS_ONLY : undefined,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      encryptionKey: this.encryptionKey,
      deletionProtection: true,
      // Also when a first deployment fails: CloudFormation cannot delete a protected table, and trying to would
      // leave the stack stuck in ROLLBACK_FAILED. The empty table has a generated name, so it blocks nothing.
      removalPolicy: RemovalPolicy.RETAIN,
    });
    for (const index of definition.indexes) {
      const projectionType = ProjectionType[index.projection];
      table.addGlobalSecondaryIndex({ indexName: index.name, ...keysOf(index), projectionType });
    }
    return table;
  }
}

function keysOf({ partition, sort }: KeyDefinition) {
  const attribute = ({ name, type }: KeyAttribute) => ({
    name,
    type: type === "N" ? AttributeType.NUMBER : AttributeType.STRING,
  });
  return { partitionKey: attribute(partition), sortKey: attribute(sort) };
}
