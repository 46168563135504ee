import type { Outputs } from "./app.ts";

/** What a deployment ends by saying. */
export function nextSteps({ Url, Region, AdminKeyFunction, DomainTarget }: Outputs): string {
  const dns = DomainTarget ? `Its DNS record must point to ${DomainTarget}.\n` : "";
  return `
Trajectory is at ${Url}
${dns}
Get the first admin key. It is shown this once, in admin-key.json:

  aws lambda invoke --region ${Region} --function-name ${AdminKeyFunction} admin-key.json

Then check the deployment, and delete that file:

  export TRAJECTORY_URL=${Url}
  export TRAJECTORY_KEY=$(node -p 'require("./admin-key.json").key')
  npx trajectory smoke
`;
}
