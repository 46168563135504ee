import { Duration } from "aws-cdk-lib";
import { Schedule, ScheduleExpression, ScheduleTargetInput } from "aws-cdk-lib/aws-scheduler";
import { SqsSendMessage } from "aws-cdk-lib/aws-scheduler-targets";
import { Construct } from "constructs";
import { scheduleTaskKind } from "../../functions/src/lambda/environment.ts";
import type { Config } from "../../packages/core/src/config/config.ts";
import { queueFor, scheduleOf } from "../../packages/core/src/jobs/job.ts";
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
