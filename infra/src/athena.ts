import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import type { Config } from "../../packages/core/src/config/config.ts";

export interface AthenaProps {
  /** The scheduled exports lie under its `scheduled/`. Query results belong under `athena/`, which expires. */
  bucket: IBucket;
  config: Config;
}

/** SQL over the scheduled exports. */
export class Athena extends Construct {
  constructor(scope: Construct, id: string, _props: AthenaProps) {
    super(scope, id);
  }
}
