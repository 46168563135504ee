import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createJsonTelemetry } from "@trajectory/aws";
import { limits } from "@trajectory/core";
import { resolveConfig } from "@trajectory/core/config";
import { alarmNames } from "@trajectory/core/ports";
import { functionNames } from "@trajectory/functions/lambda";
import { createCdkApp, nextSteps } from "@trajectory/infra/internal";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { isAllowed } from "./cloud/iam.ts";
import { arnOf, nameOf, type Synthesized, synthesize } from "./synthesize.ts";

let stack: Synthesized;
beforeAll(() => {
  stack = synthesize();
});
afterAll(() => stack.remove());

const propertiesOf = (type: string, of = stack) => of.ofType(type).map(({ Properties }) => Properties);

describe("what holds data", () => {
  it("keeps its logical id, since a new one would replace it, and outlives the stack", () => {
    const stateful = ["DynamoDB::Table", "S3::Bucket", "KMS::Key"].flatMap(stack.ofType);
    expect(stateful.map(({ id }) => id)).toMatchInlineSnapshot(`
      [
        "ServiceTableslog023D1091",
        "ServiceTablescatalog3780F3EA",
        "ServiceTablescontrol5A28507D",
        "ServiceTablesledger78B06B3C",
        "ServiceBucketsdata21A89FF7",
        "ServiceBucketsexportsB03FABB0",
        "ServiceBucketscheckpoints418C81D9",
        "ServiceSigningKey410955B3",
      ]
    `);
    for (const { DeletionPolicy, UpdateReplacePolicy } of stateful) {
      expect(["Retain", "RetainExceptOnCreate"]).toContain(DeletionPolicy);
      expect(UpdateReplacePolicy).toBe("Retain");
    }
  });

  it("blocks no second deployment when the first has failed", () => {
    const kept = stack.resources.filter(({ DeletionPolicy }) => DeletionPolicy === "Retain");
    const undeletable = stack.resources.filter(({ Properties }) => Properties?.DeletionProtectionEnabled);
    expect(kept).toEqual(undeletable);
    for (const { Properties } of kept) expect(Properties.TableName).toBeUndefined();
    for (const { DependsOn } of stack.ofType("Scheduler::Schedule"))
      expect(DependsOn).toContain(stack.named("FrontDoorstage").id);
  });

  it("is on demand, recoverable and protected, and neither log nor ledger can expire", () => {
    for (const table of propertiesOf("DynamoDB::Table")) {
      expect(table).toMatchObject({
        BillingMode: "PAY_PER_REQUEST",
        DeletionProtectionEnabled: true,
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      });
    }
    const expires = (name) => "TimeToLiveSpecification" in stack.named(`Tables${name}`).Properties;
    expect(["log", "catalog", "control", "ledger"].filter(expires)).toEqual(["catalog", "control"]);
  });

  it("is private, encrypted and reached by TLS only", () => {
    for (const { id, Properties } of stack.ofType("S3::Bucket")) {
      expect(Object.values(Properties.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
      expect(Properties.BucketEncryption).toBeDefined();
      const policy = propertiesOf("S3::BucketPolicy").find(({ Bucket }) => Bucket === nameOf(id));
      expect(policy.PolicyDocument.Statement).toMatchObject([
        { Effect: "Deny", Condition: { Bool: { "aws:SecureTransport": "false" } } },
      ]);
    }
  });
});

describe("who may", () => {
  it.each([
    ["dynamodb:PutItem", "Tableslog", "session", ["api", "lifecycle", "worker"]],
    ["dynamodb:PutItem", "Tableslog", "_trail", ["api", "lifecycle", "worker", "admin-key"]],
    ["dynamodb:DeleteItem", "Tableslog", "session", ["lifecycle"]],
    ["dynamodb:UpdateItem", "Tableslog", "session", []],
    ["dynamodb:BatchWriteItem", "Tableslog", "session", []],
    ["dynamodb:Scan", "Tablescatalog", "any", []],
    ["dynamodb:PutItem", "Tablesledger", "any", ["seal"]],
    ["dynamodb:DeleteItem", "Tablesledger", "any", []],
    ["dynamodb:PutItem", "Tablescontrol", "keys", ["api", "admin-key"]],
    ["kms:Sign", "SigningKey", "", ["seal"]],
    ["s3:PutObject", "Bucketscheckpoints", "checkpoints/1", ["seal"]],
    ["s3:DeleteObject", "Bucketscheckpoints", "checkpoints/1", []],
    ["s3:PutObjectRetention", "Bucketscheckpoints", "checkpoints/1", []],
    ["s3:BypassGovernanceRetention", "Bucketscheckpoints", "checkpoints/1", []],
    ["s3:PutObject", "Bucketsdata", ".dsh/sessions/s/segments/1.jsonl.gz", ["lifecycle"]],
    ["s3:PutObject", "Bucketsdata", ".dsh/archive/s/1.jsonl.gz", ["lifecycle"]],
    ["s3:DeleteObject", "Bucketsdata", ".dsh/sessions/snapshots/commits/1.jsonl.gz", ["lifecycle"]],
    ["s3:DeleteObjectVersion", "Bucketsdata", ".dsh/sessions/s/commits/1.jsonl.gz", ["lifecycle"]],
  ])("%s on %s, at %j: %j", (action, path, key, expected) => {
    const arn = arnOf(stack.named(path).id);
    const access = action.startsWith("s3")
      ? { action, resource: `${arn}/${key}` }
      : { action, resource: arn, leadingKey: key };
    const deployed = functionNames.filter((name) => name !== "notify");
    expect(deployed.filter((name) => isAllowed(stack, name, access))).toEqual(expected);
  });

  it("do anything by a wildcard action or a managed policy: nobody", () => {
    const statements = propertiesOf("IAM::Policy").flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
    expect(statements.flatMap(({ Action }) => Action).filter((action) => action.includes("*"))).toEqual([]);
    const unbounded = statements.filter(({ Resource }) => [Resource].flat().includes("*"));
    expect(unbounded.map(({ Action }) => Action)).toEqual(["dynamodb:ListStreams"]);
    expect(propertiesOf("IAM::Role").flatMap((role) => role.ManagedPolicyArns ?? [])).toEqual([]);
  });
});

it("gathers the stream's records for five minutes, so that a busy session is projected once in that time", () => {
  const mappings = propertiesOf("Lambda::EventSourceMapping").filter(
    ({ StartingPosition }) => StartingPosition,
  );
  expect(mappings).toMatchObject([{ MaximumBatchingWindowInSeconds: 300, BatchSize: 10_000 }]);
});

it("runs Node 24 on arm64, for no longer than trimming allows, behind queues that wait for it", () => {
  for (const { Runtime, Architectures, Timeout } of propertiesOf("Lambda::Function")) {
    expect([Runtime, Architectures]).toEqual(["nodejs24.x", ["arm64"]]);
    expect(Timeout * 1000).toBeLessThanOrEqual(limits.jobMsMax);
  }
  for (const name of ["seal", "lifecycle", "worker"]) {
    const { Timeout, RecursiveLoop } = stack.named(`Functions${name}`).Properties;
    expect(RecursiveLoop).toBe("Allow");
    expect(stack.named(`Queues${name}`).Properties).toMatchObject({
      VisibilityTimeout: 6 * Timeout,
      RedrivePolicy: { maxReceiveCount: 5, deadLetterTargetArn: arnOf(stack.named("Queuesdeadletters").id) },
    });
  }
});

it.each(alarmNames)("has an alarm that the log line of %s sets off", (name) => {
  let line = {};
  createJsonTelemetry((text) => {
    line = JSON.parse(text);
  }).alarm(name, { sessionId: "s" });
  const [filter] = propertiesOf("Logs::MetricFilter").filter(({ FilterPattern }) => {
    const [, member, value] = /^\{ \$\.(\w+) = "(\w+)" \}$/.exec(FilterPattern);
    return line[member] === value;
  });
  const [{ MetricName, MetricNamespace }] = filter.MetricTransformations;
  expect(propertiesOf("CloudWatch::Alarm")).toContainEqual(
    expect.objectContaining({
      MetricName,
      Namespace: MetricNamespace,
      Threshold: 1,
      AlarmActions: [nameOf(stack.named("Alarmstopic").id)],
    }),
  );
  for (const { LoggingConfig } of propertiesOf("Lambda::Function"))
    expect(LoggingConfig.LogGroup).toBe(filter.LogGroupName);
});

it("alarms when seals stop, and has nothing more that bills an idle month", () => {
  expect(stack.named("Alarmssealoverdue").Properties).toMatchObject({
    TreatMissingData: "breaching",
    Period: 300,
    EvaluationPeriods: 3,
  });
  expect(
    ["CloudWatch::Alarm", "KMS::Key", "Lambda::EventSourceMapping"].map((type) => stack.ofType(type).length),
  ).toEqual([8, 1, 4]);
  // With a default value a filter's metric would have data, and so a price, all the time.
  for (const filter of propertiesOf("Logs::MetricFilter"))
    expect(filter.MetricTransformations[0].DefaultValue).toBeUndefined();
});

it("leaves appends some of a new account's 10 executions, and alarms when they are throttled", () => {
  const caps = propertiesOf("Lambda::EventSourceMapping").map(
    ({ ScalingConfig }) => ScalingConfig?.MaximumConcurrency,
  );
  expect(caps).toEqual([undefined, 2, 2, 2]);
  expect(stack.named("Alarmsapithrottled").Properties).toMatchObject({
    MetricName: "Throttles",
    Dimensions: [{ Value: nameOf(stack.named("Functionsapi").id) }],
  });
});

it("follows the config, however long that is", () => {
  const alarm_emails = ["ops@example.com"];
  const config = {
    storage: { archive: { path: "cold" } },
    redaction: {
      patterns: Array.from({ length: 80 }, (_, n) => ({
        name: `ticket-${n}`,
        pattern: `TICKET${n}-[0-9]{8}`,
      })),
    },
    ledger: { seal_interval_minutes: 60, lock: { mode: "compliance", days: 30 } },
    exports: { keep_days: 2, scheduled: { enabled: false } },
    aws: {
      alarm_emails,
      throttle: { requests_per_second: 7 },
      domain: {
        name: "Log.Example.com",
        certificate_arn: "arn:aws:acm:us-east-1:111111111111:certificate/1",
        hosted_zone_id: "Z1",
      },
    },
  };
  const custom = synthesize(config);
  onTestFinished(custom.remove);
  const rulesOf = (name) => custom.named(`Buckets${name}`).Properties.LifecycleConfiguration.Rules;

  expect(rulesOf("data")).toMatchObject([
    { AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } },
    { Prefix: "cold/", Transitions: [{ StorageClass: "GLACIER_IR" }] },
    { NoncurrentVersionExpiration: { NoncurrentDays: 35 } },
  ]);
  const expiring = rulesOf("exports").filter((rule) => rule.ExpirationInDays);
  expect(expiring.map((rule) => `${rule.Prefix} ${rule.ExpirationInDays}`)).toEqual([
    "sessions/ 2",
    "jobs/ 2",
    "athena/ 2",
  ]);
  expect(custom.named("Bucketscheckpoints").Properties.ObjectLockConfiguration.Rule).toEqual({
    DefaultRetention: { Mode: "COMPLIANCE", Days: 30 },
  });
  expect(propertiesOf("Scheduler::Schedule", custom).map((schedule) => schedule.ScheduleExpression)).toEqual([
    "rate(1 hour)",
    "rate(30 minutes)",
  ]);
  expect(propertiesOf("SNS::Subscription", custom).map(({ Endpoint }) => Endpoint)).toEqual(alarm_emails);
  expect(propertiesOf("ApiGatewayV2::Stage", custom)).toMatchObject([
    { DefaultRouteSettings: { ThrottlingRateLimit: 7 } },
  ]);
  expect(propertiesOf("Route53::RecordSet", custom)).toMatchObject([
    { Name: "log.example.com", HostedZoneId: "Z1" },
  ]);
  expect(custom.outputs.Url.Value).toBe("https://log.example.com");

  for (const { Code, Environment } of propertiesOf("Lambda::Function", custom)) {
    const shipped = readFileSync(
      join(custom.outdir, `asset.${Code.S3Key.replace(".zip", "")}`, "config.json"),
      "utf8",
    );
    expect(JSON.parse(shipped)).toEqual(resolveConfig(config));
    expect(shipped.length).toBeGreaterThan(4096);
    expect(JSON.stringify(Environment).length).toBeLessThan(2048);
  }
});

it("does not synthesize what cdk-nag objects to", () => {
  const app = createCdkApp(resolveConfig({}), { outdir: join(stack.outdir, "nagged") });
  new Bucket(app.node.findChild("Trajectory"), "Careless");
  const report = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => report.mockRestore());
  expect(() => app.synth()).toThrow(/AwsSolutions-S10/);
});

it("ends a deployment by telling the URL and how to get the first key", () => {
  const outputs = Object.fromEntries(Object.entries(stack.outputs).map(([name, { Value }]) => [name, Value]));
  const text = nextSteps(outputs);
  expect(text).toContain(`Trajectory is at ${arnOf(stack.named("FrontDoorapi").id)}/ApiEndpoint`);
  expect(text).toContain(
    `--region aws::region --function-name ${nameOf(stack.named("Functionsadminkey").id)} `,
  );
});
