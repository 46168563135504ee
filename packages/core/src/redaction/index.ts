/** Finds secrets in events and masks them. */

export { createRedactor, type Redactor } from "./redactor.ts";
export { builtInRules } from "./rules.ts";
