/** What the stack and the build must know of the Lambda functions. */

export {
  configFileName,
  type FunctionName,
  functionNames,
  scheduleTaskKind,
  variables,
} from "./environment.ts";
export { gatewayHandler } from "./gateway.ts";
