import { createCloudRuntime } from "./cloud-runtime.ts";

const { keys } = createCloudRuntime();

/**
 * The way in for whoever controls the AWS account: the right to invoke this function is the credential. Every
 * key that it makes is on the trail, and CloudTrail can tell who asked.
 */
export async function handler(): Promise<{ key: string; id: string }> {
  const { key, id } = await keys.create({ name: "admin", role: "admin" }, "aws");
  return { key, id };
}
