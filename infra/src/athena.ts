import type { Config } from "@trajectory/core/config";
import { eventsTable, savedQueries, scheduledColumns, scheduledFolder } from "@trajectory/core/exports";
import { Names, Stack } from "aws-cdk-lib";
import { CfnNamedQuery, CfnWorkGroup } from "aws-cdk-lib/aws-athena";
import { CfnDatabase, CfnTable } from "aws-cdk-lib/aws-glue";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";

export interface AthenaProps {
  /** The scheduled exports lie under its `scheduled/`. Query results belong under `athena/`, which expires. */
  bucket: IBucket;
  config: Config;
}

/** No ledger is older than this. Athena looks at a folder for each day since, unless a query narrows `day`. */
const firstDay = "2026-01-01";

/** SQL over the scheduled exports. It grants no one anything: who may query is a matter for IAM. */
export class Athena extends Construct {
  constructor(scope: Construct, id: string, { bucket, config }: AthenaProps) {
    super(scope, id);
    const catalogId = Stack.of(this).account;
    const name = Names.uniqueResourceName(this, { maxLength: 100, separator: "_" }).toLowerCase();
    const database = new CfnDatabase(this, "Database", { catalogId, databaseInput: { name } });
    const location = bucket.s3UrlForObject(scheduledFolder);

    new CfnTable(this, "Events", {
      catalogId,
      databaseName: database.ref,
      tableInput: {
        name: eventsTable,
        tableType: "EXTERNAL_TABLE",
        partitionKeys: [{ name: "day", type: "string" }],
        parameters: {
          classification: "json",
          "projection.enabled": "true",
          "projection.day.type": "date",
          "projection.day.format": "yyyy-MM-dd",
          "projection.day.range": `${firstDay},NOW`,
          "projection.day.interval": "1",
          "projection.day.interval.unit": "DAYS",
          "storage.location.template": `${location}day=\${day}/`,
        },
        storageDescriptor: {
          location,
          columns: Object.entries(scheduledColumns).map(([column, type]) => ({ name: column, type })),
          inputFormat: "org.apache.hadoop.mapred.TextInputFormat",
          outputFormat: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
          serdeInfo: { serializationLibrary: "org.openx.data.jsonserde.JsonSerDe" },
        },
      },
    });

    const workGroup = new CfnWorkGroup(this, "WorkGroup", {
      name,
      recursiveDeleteOption: true,
      workGroupConfiguration: {
        enforceWorkGroupConfiguration: true,
        bytesScannedCutoffPerQuery: Math.ceil(config.exports.athena.scan_cap_gb * 1e9),
        resultConfiguration: {
          outputLocation: bucket.s3UrlForObject("athena/"),
          encryptionConfiguration: bucket.encryptionKey
            ? { encryptionOption: "SSE_KMS", kmsKey: bucket.encryptionKey.keyArn }
            : { encryptionOption: "SSE_S3" },
        },
      },
    });

    for (const [query, { description, sql }] of Object.entries(savedQueries)) {
      new CfnNamedQuery(this, `Query-${query}`, {
        name: query,
        description,
        database: database.ref,
        workGroup: workGroup.ref,
        queryString: sql.trim(),
      });
    }
  }
}
