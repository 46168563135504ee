import type { Config } from "@trajectory/core/config";
import { queueFor, scheduleOf } from "@trajectory/core/jobs";
import { scheduleTaskKind } from "@trajectory/functions/lambda";
import { Duration } from "aws-cdk-lib";
import { Schedule, ScheduleExpression, ScheduleTargetInput } from "aws-cdk-lib/aws-scheduler";
import { SqsSendMessage } from "aws-cdk-lib/aws-scheduler-targets";
import { Construct } from "constructs";
import type { Queues } from "./queues.ts";

/** A schedule sends a task and calls no function, so that it shares the queue's retries and dead letters. */
export class Schedules extends Construct {
  constructor(scope: Construct, id: string, queues: Queues, config: Config) {
    super(scope, id);
    for (const { job, everyMs } of scheduleOf(config)) {
      new Schedule(this, job, {
        description: `Runs Trajectory's ${job} job`,
        schedule: ScheduleExpression.rate(Duration.millis(everyMs)),
        target: new SqsSendMessage(queues.byName[queueFor(job)], {
          input: ScheduleTargetInput.fromObject({ kind: scheduleTaskKind, job }),
          deadLetterQueue: queues.deadLetters,
        }),
      });
    }
  }
}
