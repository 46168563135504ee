import { type FileRequest, sessionFile, storeFile } from "@trajectory/core/exports";
import type { Runtime } from "@trajectory/core/runtime";
import type { Work } from "./work.ts";

type ForkInput = Record<"parentId" | "afterEvent" | "sessionId" | "eventId", string>;

/** What a request would do itself, were the session smaller. The request has checked the permissions. */
export function sessionWork(runtime: Runtime): Work {
  const { log } = runtime;
  return {
    jobs: {
      async "session.fork"(input, { actor }) {
        const { parentId, afterEvent, sessionId, eventId } = input as ForkInput;
        const parent = await log.open(parentId);
        const head = await log.fork({
          parent,
          after: await log.indexes.require(parent, afterEvent),
          sessionId,
          eventId,
          actor,
        });
        // The job's row outlives a purge, so it names the session and holds none of its text.
        return { sessionId: head.sessionId };
      },
      async "session.file"(input) {
        const { sessionId, request } = input as { sessionId: string; request: FileRequest };
        const head = await log.open(sessionId);
        return {
          file: await storeFile(runtime, sessionId, sessionFile(runtime, head, request)),
          lastErasure: head.lastErasure,
        };
      },
    },
  };
}
