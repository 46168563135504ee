import type { Config } from "@trajectory/core/config";
import { type QueueName, queueNames, taskAttemptsMax } from "@trajectory/core/ports";
import { Duration, Validations } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { recordOf } from "./record-of.ts";
import { timeouts } from "./timeouts.ts";
import { namesInUse } from "./webhooks.ts";

/** AWS's advice, which leaves Lambda time to try a throttled batch again. */
const timeoutsPerVisibility = 6;

export class Queues extends Construct {
  /** The queues that this stack has, and so the keys of `byName`. */
  readonly names: QueueName[];
  readonly byName: Record<QueueName, Queue>;
  /** Tasks, stream batches and schedules that were given up on. One queue for all needs only one alarm. */
  readonly deadLetters: Queue;

  constructor(scope: Construct, id: string, config: Config, encryptionKey?: IKey) {
    super(scope, id);
    const secure = {
      encryption: encryptionKey ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
      encryptionMasterKey: encryptionKey,
      enforceSSL: true,
    };
    this.deadLetters = new Queue(this, "dead-letters", { ...secure, retentionPeriod: Duration.days(14) });
    Validations.of(this.deadLetters).acknowledge({
      id: "AwsSolutions-SQS3",
      reason: "This is the dead-letter queue.",
    });
    this.names = namesInUse(queueNames, config);
    this.byName = recordOf(this.names, (name) => {
      const visibilityTimeout = Duration.seconds(timeouts[name].toSeconds() * timeoutsPerVisibility);
      const deadLetterQueue = { queue: this.deadLetters, maxReceiveCount: taskAttemptsMax };
      return new Queue(this, name, { ...secure, visibilityTimeout, deadLetterQueue });
    });
  }
}
