import { plural } from "@trajectory/core";
import type { DSHClient } from "@trajectory/sdk";
import { withProgress } from "../terminal/progress.ts";

/** What a job had to leave undone. */
interface Failures {
  complete?: boolean;
  failed?: string[];
  broken?: string[];
}

/** Starts a job, and shows that it is running until its result is there. */
export function runJob<T>(
  client: DSHClient,
  label: string,
  path: string,
  body: unknown,
): Promise<T & Failures> {
  // The server says that a job has started before it gives the result, which a proxy's bare 200 does not.
  let started = false;
  const onWait = (): void => {
    started = true;
  };
  return withProgress(label, () =>
    client.request<T & Failures>("POST", path, { body, onWait, accepts: () => started }),
  );
}

export function failOnFailures({ failed = [], broken = [], complete }: Failures): void {
  if (complete === false)
    throw new Error("The job ran out of time before it had done everything. Run the command again.");
  const ids = [...failed, ...broken];
  if (ids.length === 0) return;
  throw new Error(
    `The job failed for ${plural(ids.length, "session")}: ${ids.join(", ")}. The server's log says why.`,
  );
}
