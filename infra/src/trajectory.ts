import { readConfigFile, resolveConfig } from "@trajectory/core/config";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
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
import { Queues } from "./queues.ts";
import { Schedules } from "./schedules.ts";
import { SigningKey } from "./signing-key.ts";
import { Tables } from "./tables.ts";
import { Triggers } from "./triggers.ts";

export interface TrajectoryProps {
  /** The keys of dsh.config.yaml, or the path of such a file. They are checked at synthesis. */
  readonly config?: object | string;
}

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
    const config =
      typeof props.config === "string" ? readConfigFile(props.config) : resolveConfig(props.config);

    const tables = new Tables(this, "Tables");
    const buckets = new Buckets(this, "Buckets", config);
    const signingKey = new SigningKey(this, "SigningKey");

    const queues = new Queues(this, "Queues");
    const resources = { tables, buckets, signingKey, queues };
    const functions = new Functions(this, "Functions", resources, config);
    tables.keepLogAppendOnly(functions.roles.lifecycle);
    new Triggers(this, "Triggers", { ...resources, functions, config });
    new Schedules(this, "Schedules", queues, config);
    const { api, url, domainTarget } = new FrontDoor(this, "FrontDoor", functions.byName.api, config.aws);
    const alarms = new Alarms(this, "Alarms", { functions, queues, api, config });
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
