import { arnOf, nameOf, type Synthesized } from "../synthesize.ts";

/** What IAM is asked about one call. */
export interface Access {
  action: string;
  resource: string;
  /** The partition key, in a call to DynamoDB. */
  leadingKey?: string;
}

const matches = (patterns, value) =>
  [patterns].flat().some((pattern) => {
    const source = pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*");
    return new RegExp(`^${source}$`, "s").test(value);
  });

/** Decides as IAM does, from the synthesized policies of a function's role and of the table that it calls. */
export function isAllowed(stack: Synthesized, functionName: string, access: Access): boolean {
  const roleArn = stack.named(`Functions${functionName.replace("-", "")}`).Properties.Role;
  const role = stack.ofType("IAM::Role").find(({ id }) => arnOf(id) === roleArn);
  const table = stack.ofType("DynamoDB::Table").find(({ id }) => arnOf(id) === access.resource);
  const statements = [
    ...stack
      .ofType("IAM::Policy")
      .filter(({ Properties }) => Properties.Roles.includes(nameOf(role.id)))
      .flatMap(({ Properties }) => Properties.PolicyDocument.Statement),
    ...(table?.Properties.ResourcePolicy?.PolicyDocument.Statement ?? []),
  ];
  const context = { "dynamodb:LeadingKeys": access.leadingKey, "aws:PrincipalArn": roleArn };
  const effects = statements
    .filter(({ Action, Resource }) => matches(Action, access.action) && matches(Resource, access.resource))
    .filter(({ Condition = {} }) => holds(Condition, context))
    .map(({ Effect }) => Effect);
  return effects.includes("Allow") && !effects.includes("Deny");
}

const operators = {
  "ForAllValues:StringEquals": (listed, value) => value === undefined || listed.includes(value),
  "ForAnyValue:StringEquals": (listed, value) => listed.includes(value),
  "ForAnyValue:StringNotLike": (listed, value) => value !== undefined && !matches(listed, value),
  ArnNotEquals: (listed, value) => !listed.includes(value),
};

function holds(condition, context): boolean {
  return Object.entries(condition).every(([operator, tests]) =>
    Object.entries(tests).every(([key, listed]) => operators[operator]([listed].flat(), context[key])),
  );
}
