import type { Runtime } from "@trajectory/core/runtime";
import { demoEvents } from "./demo-session.ts";
import type { Fetch } from "./front.ts";

export const demoSessionId = "demo";

/** Records the example session through the API if the store is empty. Returns whether it is there to see. */
export async function recordDemo(
  { log, catalog }: Runtime,
  api: Fetch,
  key: string | undefined,
): Promise<boolean> {
  const earlier = await log.head(demoSessionId);
  if (earlier) return earlier.body.kind !== "tombstone";
  if (!(await catalog.sorted("created", { pageSize: 1 }).next()).done) return false;
  const response = await api(
    new Request(`http://127.0.0.1/v1/sessions/${demoSessionId}/events`, {
      method: "POST",
      headers: key ? { authorization: `Bearer ${key}` } : {},
      body: JSON.stringify(demoEvents(Date.now())),
    }),
  );
  if (!response.ok) throw new Error(`The example session was refused: ${await response.text()}`);
  return true;
}
