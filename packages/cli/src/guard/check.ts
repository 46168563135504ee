/** The check that the hook and the DeepSeek Harness plugin make: the SDK's, with the choice to let calls run in an outage. */
import { isKind, messageOf } from "@trajectory/core";
import type { GuardOptions, GuardVerdict } from "@trajectory/sdk";
import { guardCall, type NamedCall, type Requester } from "@trajectory/sdk/internal";
import { keepUnguarded, reportUnguarded } from "./unguarded.ts";

export async function checkCall(
  client: Requester,
  sessionId: string,
  call: NamedCall,
  { failOpen, ...options }: GuardOptions & { failOpen?: boolean },
): Promise<Pick<GuardVerdict, "allowed" | "message">> {
  const verdict = await guardCall(client, sessionId, call, options);
  const { error, rule, message } = verdict;
  if (!error) await reportUnguarded(client);
  // A known rule means that a person was asked, and no failure after that may stand in for their answer.
  if (!failOpen || rule !== null || !isOutage(error)) return verdict;
  try {
    await keepUnguarded(client.baseUrl, { sessionId, project: options.project, call }, messageOf(error));
    return { allowed: true, message: "" };
  } catch (cause) {
    return { allowed: false, message: `${message} Nor could it be kept for later: ${messageOf(cause)}` };
  }
}

/** Whether the service is out of reach for any call. A refusal of this one call is no outage: an agent could cause it. */
const isOutage = (error: unknown): boolean =>
  isKind(error, "unavailable", "overloaded", "unauthenticated", "not_found");
