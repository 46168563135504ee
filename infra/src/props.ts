import type { ConfigInput } from "@trajectory/core/config";
import type { ICertificate } from "aws-cdk-lib/aws-certificatemanager";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IHostedZone } from "aws-cdk-lib/aws-route53";

/**
 * Lets a config that is kept in a variable fit too, where TypeScript has widened `"compliance"` to `string`.
 * Editors still offer the listed words, and synthesis checks the value.
 */
type Widened<T> = T extends string
  ? T | (string & {})
  : T extends number
    ? number
    : T extends readonly (infer Item)[]
      ? readonly Widened<Item>[]
      : T extends object
        ? { readonly [Key in keyof T]: Widened<T[Key]> | null }
        : T;

/** The keys of dsh.config.yaml, which docs/configuration.md explains. */
export type TrajectoryConfig = Widened<ConfigInput>;

/** Resources of the same CDK app. Each takes the place of the config key that names one by its ARN or id. */
export interface OwnResources {
  /** For `aws.domain.name`, in the stack's region. Without any, one is issued through the hosted zone. */
  readonly certificate?: ICertificate;
  /** The zone in which the record for `aws.domain.name` is made. */
  readonly hostedZone?: IHostedZone;
  /** A symmetric key that encrypts the tables, buckets and queues. Without any, AWS's own keys do. */
  readonly encryptionKey?: IKey;
}

export interface TrajectoryProps extends OwnResources {
  /** The config, or the path of a dsh.config.yaml. It is checked at synthesis, and may hold no CDK tokens. */
  readonly config?: TrajectoryConfig | string;
}
