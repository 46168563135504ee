import { asString } from "@trajectory/core";
import { trailId } from "@trajectory/core/events";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { mayFork, mayRestore, useCaller } from "../api/permissions.ts";
import type { ReadEvent, SessionInfo } from "../api/shapes.ts";
import { useStore } from "../store.ts";
import { SessionContext, type SessionScope } from "./context.ts";
import { EraseDialog, type EraseTarget } from "./erase-dialog.tsx";
import { ForkDialog, RestoreDialog } from "./history-dialogs.tsx";
import { LiveSession, type LiveState } from "./live.ts";
import { ModelContextDialog } from "./model-context.tsx";

export function useLiveSession(id: string): LiveSession {
  const live = useMemo(() => new LiveSession(id), [id]);
  useLayoutEffect(() => () => live.close(), [live]);
  useStore(live);
  return live;
}

interface ScopeProps {
  session: SessionInfo;
  live: LiveState;
  children: ComponentChildren;
}

/** Gives the rows under it their session, and holds the dialogs that they open. */
export function Scope({ session, live: { state, forked, restores, erasures }, children }: ScopeProps): VNode {
  const caller = useCaller();
  const [erasing, setErasing] = useState<EraseTarget>();
  const [forking, setForking] = useState<ReadEvent>();
  const [restoring, setRestoring] = useState<ReadEvent>();
  const [explained, setExplained] = useState<ReadEvent>();
  const scope = useMemo(
    (): SessionScope => ({
      session,
      recordedBy: asString(state?.config.agent),
      pending: new Set(state?.pendingApprovals.map(({ id }) => id)),
      unanswered: new Set(state?.openCalls.map(({ id }) => id)),
      showContext: setExplained,
      fork: mayFork(caller, session) ? setForking : undefined,
      restore: mayRestore(caller, session, forked?.access?.parentOwner) ? setRestoring : undefined,
      erase:
        caller.role === "admin" && session.id !== trailId
          ? ({ id, erased }) => setErasing({ id, erased })
          : undefined,
    }),
    [session, state, forked, caller],
  );
  return (
    <SessionContext.Provider value={scope}>
      {children}
      {explained && (
        <ModelContextDialog key={restores} event={explained} onClose={() => setExplained(undefined)} />
      )}
      {forking && (
        <ForkDialog
          session={session}
          event={forking}
          erasures={erasures}
          onClose={() => setForking(undefined)}
        />
      )}
      {restoring && (
        <RestoreDialog
          session={session}
          event={restoring}
          erasures={erasures}
          onClose={() => setRestoring(undefined)}
        />
      )}
      {erasing && (
        <EraseDialog
          sessionId={session.id}
          target={erasing}
          erasures={erasures}
          onClose={() => setErasing(undefined)}
        />
      )}
    </SessionContext.Provider>
  );
}
