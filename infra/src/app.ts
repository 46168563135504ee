import type { Config } from "@trajectory/core/config";
import { App, type AppProps, CfnOutput, Stack, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { Trajectory } from "./trajectory.ts";

/** The stack's outputs. */
export type Outputs = Record<"Url" | "Region" | "AdminKeyFunction" | "AlarmTopic" | "LogGroup", string> & {
  DomainTarget?: string;
};

/** This repository's own CDK app: one stack, which does not synthesize unless cdk-nag passes it. */
export function createCdkApp(config: Config, props?: AppProps): App {
  const app = new App(props);
  const stack = new Stack(app, config.aws.stack_name, {
    description: "Trajectory: the flight recorder for AI agents",
  });
  const service = new Trajectory(stack, "Service", { config });
  const outputs: Outputs = {
    Url: service.url,
    Region: stack.region,
    AdminKeyFunction: service.adminKeyFunction.functionName,
    AlarmTopic: service.alarmTopic.topicArn,
    LogGroup: service.logs.logGroupName,
    DomainTarget: service.domainTarget,
  };
  for (const [name, value] of Object.entries(outputs)) if (value) new CfnOutput(stack, name, { value });
  Validations.of(stack).acknowledge({
    id: "AwsSolutions::AwsSolutions-IAM5[Action::kms:GenerateDataKey*]",
    reason:
      "CDK grants it to the schedules' roles, on the encryption key alone, so that they can send to the queues.",
  });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  return app;
}
