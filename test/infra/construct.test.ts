import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Trajectory } from "@trajectory/infra";
import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { Key } from "aws-cdk-lib/aws-kms";
import { PublicHostedZone } from "aws-cdk-lib/aws-route53";
import { expect, it, onTestFinished } from "vitest";

const name = "log.example.com";

function newStack() {
  const outdir = mkdtempSync(join(tmpdir(), "trajectory-construct-"));
  onTestFinished(() => rmSync(outdir, { recursive: true }));
  return new Stack(new App({ outdir }), "Theirs");
}

const propertiesIn = (template: Template, type: string) =>
  Object.values(template.findResources(`AWS::${type}`)).map(({ Properties }) => Properties);

it("takes a certificate, a zone and a key from the same app, and can answer on the domain alone", () => {
  const stack = newStack();
  const hostedZone = new PublicHostedZone(stack, "Zone", { zoneName: "example.com" });
  const certificate = new Certificate(stack, "Certificate", { domainName: name });
  const encryptionKey = new Key(stack, "Key");
  const config = {
    aws: { domain: { name, default_endpoint: false } },
    exports: { athena: { enabled: true } },
  };
  const { url } = new Trajectory(stack, "Service", { config, certificate, hostedZone, encryptionKey });
  const template = Template.fromStack(stack);
  const all = (type: string) => propertiesIn(template, type);

  expect(url).toBe(`https://${name}`);
  expect(all("ApiGatewayV2::Api")).toMatchObject([{ DisableExecuteApiEndpoint: true }]);
  expect(all("CertificateManager::Certificate")).toHaveLength(1);
  expect(all("ApiGatewayV2::DomainName")).toMatchObject([
    { DomainNameConfigurations: [{ CertificateArn: stack.resolve(certificate.certificateArn) }] },
  ]);
  expect(all("Route53::RecordSet")).toMatchObject([{ HostedZoneId: stack.resolve(hostedZone.hostedZoneId) }]);

  const keyArn = stack.resolve(encryptionKey.keyArn);
  expect([
    ...all("DynamoDB::Table").map((table) => table.SSESpecification.KMSMasterKeyId),
    ...all("S3::Bucket").map(
      (bucket) =>
        bucket.BucketEncryption.ServerSideEncryptionConfiguration[0].ServerSideEncryptionByDefault
          .KMSMasterKeyID,
    ),
    ...all("SQS::Queue").map((queue) => queue.KmsMasterKeyId),
    all("Athena::WorkGroup")[0].WorkGroupConfiguration.ResultConfiguration.EncryptionConfiguration.KmsKey,
  ]).toEqual(Array(4 + 3 + 4 + 1).fill(keyArn));
  // Every role, the schedules' too, stores or sends something.
  for (const { PolicyDocument } of all("IAM::Policy")) {
    expect(PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Action: expect.arrayContaining(["kms:Decrypt"]), Resource: keyArn }),
    );
  }
});

it("issues a certificate through the zone, and keeps the default endpoint unless told", () => {
  const stack = newStack();
  new Trajectory(stack, "Service", { config: { aws: { domain: { name, hosted_zone_id: "Z1" } } } });
  const template = Template.fromStack(stack);
  expect(propertiesIn(template, "CertificateManager::Certificate")).toMatchObject([
    { DomainName: name, DomainValidationOptions: [{ HostedZoneId: "Z1" }] },
  ]);
  expect(propertiesIn(template, "ApiGatewayV2::Api")).toMatchObject([{ DisableExecuteApiEndpoint: false }]);
});

it.each([
  ["needs a certificate", () => ({ config: { aws: { domain: { name } } } })],
  ["Set aws.domain.name", (certificate) => ({ certificate })],
  [
    "certificate_arn is a CDK token",
    ({ certificateArn }) => ({ config: { aws: { domain: { name, certificate_arn: certificateArn } } } }),
  ],
])("says: %s", (message, propsWith) => {
  const stack = newStack();
  const certificate = new Certificate(stack, "Certificate", { domainName: name });
  expect(() => new Trajectory(stack, "Service", propsWith(certificate))).toThrow(message);
});
