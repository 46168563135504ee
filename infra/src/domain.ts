import type { Config } from "@trajectory/core/config";
import { DomainName } from "aws-cdk-lib/aws-apigatewayv2";
import { Certificate, CertificateValidation, type ICertificate } from "aws-cdk-lib/aws-certificatemanager";
import { CfnRecordSet, HostedZone, type IHostedZone } from "aws-cdk-lib/aws-route53";
import type { Construct } from "constructs";
import type { OwnResources } from "./props.ts";

type DomainConfig = NonNullable<Config["aws"]["domain"]>;

/** The custom domain that the config asks for, if any, with its DNS record where the zone is known. */
export function customDomain(
  scope: Construct,
  config: DomainConfig | undefined,
  own: OwnResources,
): DomainName | undefined {
  if (!config) {
    if (own.certificate || own.hostedZone)
      throw new Error("A certificate or a hosted zone needs a domain. Set aws.domain.name in the config.");
    return undefined;
  }
  const { name, hosted_zone_id } = config;
  const zone =
    own.hostedZone ??
    (hosted_zone_id ? HostedZone.fromHostedZoneId(scope, "zone", hosted_zone_id) : undefined);
  const certificate = own.certificate ?? certificateFor(scope, config, zone);
  const domain = new DomainName(scope, "domain", { domainName: name, certificate });
  if (zone) {
    const aliasTarget = { dnsName: domain.regionalDomainName, hostedZoneId: domain.regionalHostedZoneId };
    new CfnRecordSet(scope, "record", { hostedZoneId: zone.hostedZoneId, name, type: "A", aliasTarget });
  }
  return domain;
}

function certificateFor(scope: Construct, config: DomainConfig, zone?: IHostedZone): ICertificate {
  if (config.certificate_arn)
    return Certificate.fromCertificateArn(scope, "certificate", config.certificate_arn);
  if (!zone) {
    throw new Error(
      `${config.name} needs a certificate. Set aws.domain.certificate_arn, or aws.domain.hosted_zone_id to have one issued, or give the construct a certificate or a hostedZone.`,
    );
  }
  return new Certificate(scope, "certificate", {
    domainName: config.name,
    validation: CertificateValidation.fromDns(zone),
  });
}
