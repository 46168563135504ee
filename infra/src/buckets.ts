import { expiringExports } from "@trajectory/aws";
import { limits } from "@trajectory/core";
import type { Config } from "@trajectory/core/config";
import type { BucketName } from "@trajectory/core/ports";
import { Duration, RemovalPolicy, Validations } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import {
  BlockPublicAccess,
  Bucket,
  BucketEncryption,
  type BucketProps,
  ObjectLockRetention,
  StorageClass,
} from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";

/** As long as point-in-time recovery reaches, so that a restored commit still finds its object. */
const oldVersionDays = limits.backupDays;

/** The three buckets. They outlive a stack that was once deployed, and renaming one, or this construct, replaces it. */
export class Buckets extends Construct {
  readonly byName: Record<BucketName, Bucket>;

  constructor(
    scope: Construct,
    id: string,
    config: Config,
    private readonly encryptionKey?: IKey,
  ) {
    super(scope, id);
    const { lock } = config.ledger;
    this.byName = {
      data: this.#bucket("data", {
        versioned: true,
        lifecycleRules: [
          {
            id: "archive",
            prefix: config.storage.archive.path,
            transitions: [
              { storageClass: StorageClass.GLACIER_INSTANT_RETRIEVAL, transitionAfter: Duration.days(1) },
            ],
          },
          {
            id: "old-versions",
            noncurrentVersionExpiration: Duration.days(oldVersionDays),
            expiredObjectDeleteMarker: true,
          },
        ],
      }),
      exports: this.#bucket("exports", {
        lifecycleRules: expiringExports.map((prefix) => ({
          id: `expire-${prefix.slice(0, -1)}`,
          prefix,
          expiration: Duration.days(config.exports.keep_days),
        })),
      }),
      checkpoints: this.#bucket("checkpoints", {
        versioned: true,
        objectLockDefaultRetention: ObjectLockRetention[lock.mode](Duration.days(lock.days)),
      }),
    };
    Validations.of(this).acknowledge({
      id: "AwsSolutions-S1",
      reason:
        "Only the stack's roles use these buckets, and the service's sealed trail records exports and purges.",
    });
  }

  #bucket(name: BucketName, { lifecycleRules = [], ...props }: BucketProps): Bucket {
    return new Bucket(this, name, {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: this.encryptionKey ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
      encryptionKey: this.encryptionKey,
      // Without a bucket key, each object's read or write is also a billed call to KMS.
      bucketKeyEnabled: this.encryptionKey && true,
      enforceSSL: true,
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
      lifecycleRules: [
        { id: "abandoned-uploads", abortIncompleteMultipartUploadAfter: Duration.days(1) },
        ...lifecycleRules,
      ],
      ...props,
    });
  }
}
