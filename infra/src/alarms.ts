import { alarmField } from "@trajectory/aws";
import { minuteMs } from "@trajectory/core";
import type { Config } from "@trajectory/core/config";
import { type AlarmName, alarmNames } from "@trajectory/core/ports";
import { Duration, Stack } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { Alarm, type AlarmProps, ComparisonOperator, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { FilterPattern, MetricFilter } from "aws-cdk-lib/aws-logs";
import { Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import type { Functions } from "./functions.ts";
import type { Queues } from "./queues.ts";

export interface AlarmsProps {
  functions: Functions;
  queues: Queues;
  api: HttpApi;
  config: Config;
}

const raisedByFunctions: Record<AlarmName, string> = {
  log_modified: "A commit in the log table was overwritten or updated, which Trajectory never does.",
  chain_broken: "A session or the ledger does not match its hashes or its last seal.",
  job_failed: "A job failed.",
};

const periodMinutes = 5;
const period = Duration.minutes(periodMinutes);

/**
 * A custom metric is billed only for the hours in which it has data. So those here have data only when something
 * is wrong, and the alarms that need a steady signal read metrics that AWS publishes free.
 */
export class Alarms extends Construct {
  readonly topic: Topic;

  constructor(scope: Construct, id: string, { functions, queues, api, config }: AlarmsProps) {
    super(scope, id);
    this.topic = this.#topic(config.aws.alarm_emails);

    for (const name of alarmNames) {
      const filter = new MetricFilter(this, `${name}-filter`, {
        logGroup: functions.logs,
        filterPattern: FilterPattern.stringValue(`$.${alarmField}`, "=", name),
        metricNamespace: `Trajectory/${Stack.of(this).stackName}`,
        metricName: name,
      });
      this.#alarm(name, raisedByFunctions[name], { metric: filter.metric({ period, statistic: "Sum" }) });
    }

    // Lambda deletes the message of a scheduled seal only when that seal has succeeded.
    const sealPeriods = Math.ceil(config.ledger.seal_interval_minutes / periodMinutes);
    this.#alarm("seal_overdue", "No seal has finished in three times the seal interval.", {
      metric: queues.byName.seal.metricNumberOfMessagesDeleted({
        period: Duration.minutes(sealPeriods * periodMinutes),
      }),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 3,
      treatMissingData: TreatMissingData.BREACHING,
    });
    this.#alarm("dead_letters", "A task, a stream batch or a schedule was given up on.", {
      metric: queues.deadLetters.metricApproximateNumberOfMessagesVisible({ period }),
    });
    this.#alarm("catalog_behind", "Lists and snapshots are more than 15 minutes behind the log.", {
      metric: functions.byName.project.metric("IteratorAge", { period, statistic: "Maximum" }),
      threshold: 15 * minuteMs,
    });
    this.#alarm("api_throttled", "Lambda refused requests, because no concurrent execution was free.", {
      metric: functions.byName.api.metricThrottles({ period }),
    });
    this.#alarm("api_errors", "More than 5% of requests have failed with a server error for ten minutes.", {
      metric: api.metricServerError({ period, statistic: "Average" }),
      threshold: 0.05,
      evaluationPeriods: 2,
    });
  }

  #topic(emails: string[]): Topic {
    const topic = new Topic(this, "topic", { enforceSSL: true });
    // Demanding TLS replaces the topic's default policy, which is what let CloudWatch publish.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [topic.topicArn],
        conditions: { StringEquals: { "aws:SourceAccount": Stack.of(this).account } },
      }),
    );
    for (const email of new Set(emails)) topic.addSubscription(new EmailSubscription(email));
    return topic;
  }

  #alarm(name: string, meaning: string, props: Pick<AlarmProps, "metric"> & Partial<AlarmProps>): void {
    new Alarm(this, name, {
      alarmDescription: `${meaning} See ${name} in Trajectory's docs/guides/deploy.md.`,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...props,
    }).addAlarmAction(new SnsAction(this.topic));
  }
}
