import type { Config } from "@trajectory/core/config";
import { RemovalPolicy, Validations } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpStage, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { customDomain } from "./domain.ts";
import type { OwnResources } from "./props.ts";

interface FrontDoorProps extends OwnResources {
  handler: IFunction;
  aws: Config["aws"];
}

/** No query string and no header: a search or a key must not reach the log. */
const accessLogLine = JSON.stringify({
  requestId: "$context.requestId",
  ip: "$context.identity.sourceIp",
  method: "$context.httpMethod",
  path: "$context.path",
  status: "$context.status",
  ms: "$context.responseLatency",
});

/** The HTTP API, which hands every request to the api function. */
export class FrontDoor extends Construct {
  readonly api: HttpApi;
  readonly url: string;
  /** What the custom domain's DNS record must point to. */
  readonly domainTarget?: string;

  constructor(scope: Construct, id: string, { handler, aws, ...own }: FrontDoorProps) {
    super(scope, id);
    this.api = new HttpApi(this, "api", {
      apiName: aws.stack_name,
      defaultIntegration: new HttpLambdaIntegration("api", handler),
      createDefaultStage: false,
      disableExecuteApiEndpoint: aws.domain && !aws.domain.default_endpoint,
    });
    const domainName = customDomain(this, aws.domain, own);
    const logs = new LogGroup(this, "logs", {
      retention: aws.log_retention_days,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    new HttpStage(this, "stage", {
      httpApi: this.api,
      autoDeploy: true,
      throttle: { rateLimit: aws.throttle.requests_per_second, burstLimit: aws.throttle.burst },
      accessLogSettings: {
        destination: new LogGroupLogDestination(logs),
        format: AccessLogFormat.custom(accessLogLine),
      },
      domainMapping: domainName && { domainName },
    });
    this.url = aws.domain ? `https://${aws.domain.name}` : this.api.apiEndpoint;
    this.domainTarget = domainName?.regionalDomainName;
    Validations.of(this.api).acknowledge({
      id: "AwsSolutions-APIG4",
      reason: "The function checks each request's key or token itself, and knows the roles and projects.",
    });
  }
}
