import { type Config, readConfigFile, resolveConfig } from "@trajectory/core/config";
import { Token } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { Key } from "aws-cdk-lib/aws-kms";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import { Construct } from "constructs";
import { Alarms } from "./alarms.ts";
import { Athena } from "./athena.ts";
import { Buckets } from "./buckets.ts";
import { FrontDoor } from "./front-door.ts";
import { Functions } from "./functions.ts";
import type { TrajectoryProps } from "./props.ts";
import { Queues } from "./queues.ts";
import { Schedules } from "./schedules.ts";
import { SigningKey } from "./signing-key.ts";
import { Tables } from "./tables.ts";
import { Triggers } from "./triggers.ts";
import { withWebhookParameters } from "./webhooks.ts";

/** A whole Trajectory service. Its id is part of its tables' and buckets' logical ids, so never change it. */
export class Trajectory extends Construct {
  /** What clients use as `TRAJECTORY_URL`. */
  readonly url: string;
  readonly api: HttpApi;
  /** What a custom domain's DNS record must point to. */
  readonly domainTarget?: string;
  /** Whoever may invoke it gets an admin key. */
  readonly adminKeyFunction: IFunction;
  readonly alarmTopic: ITopic;
  readonly logs: ILogGroup;
  /** Holds the scheduled exports under `scheduled/`. */
  readonly exportsBucket: IBucket;

  constructor(scope: Construct, id: string, props: TrajectoryProps = {}) {
    super(scope, id);
    const config = withWebhookParameters(this, configFrom(props));
    const keyArn = config.aws.encryption_key_arn;
    const encryptionKey =
      props.encryptionKey ?? (keyArn ? Key.fromKeyArn(this, "EncryptionKey", keyArn) : undefined);

    const tables = new Tables(this, "Tables", encryptionKey);
    const buckets = new Buckets(this, "Buckets", config, encryptionKey);
    const signingKey = new SigningKey(this, "SigningKey");

    const queues = new Queues(this, "Queues", config, encryptionKey);
    const resources = { tables, buckets, signingKey, queues, encryptionKey };
    const functions = new Functions(this, "Functions", resources, config);
    tables.keepLogAppendOnly(functions.roles.lifecycle);
    const triggers = new Triggers(this, "Triggers", { ...resources, functions, config });
    const frontDoor = new FrontDoor(this, "FrontDoor", {
      ...props,
      handler: functions.byName.api,
      aws: config.aws,
    });
    const { api, url, domainTarget } = frontDoor;
    functions.linkTo(url);
    const alarms = new Alarms(this, "Alarms", { functions, queues, api, config });
    // Last, so that no job has written to a bucket when a failed first deployment must delete it.
    new Schedules(this, "Schedules", queues, config).node.addDependency(triggers, frontDoor, alarms);
    if (config.exports.athena.enabled) new Athena(this, "Athena", { bucket: buckets.byName.exports, config });

    this.url = url;
    this.api = api;
    this.domainTarget = domainTarget;
    this.adminKeyFunction = functions.byName["admin-key"];
    this.alarmTopic = alarms.topic;
    this.logs = functions.logs;
    this.exportsBucket = buckets.byName.exports;
  }
}

function configFrom({ config }: TrajectoryProps): Config {
  if (typeof config === "string") return readConfigFile(config);
  // The functions get the config as a file, in which CloudFormation fills in nothing.
  JSON.stringify(config, (key, value: unknown) => {
    if (!Token.isUnresolved(value)) return value;
    throw new Error(
      `The config's ${key} is a CDK token, but the config takes plain values. Pass a resource of this app as certificate, hostedZone or encryptionKey.`,
    );
  });
  return resolveConfig(config);
}
