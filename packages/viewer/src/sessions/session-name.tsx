import { trailId } from "@trajectory/core/events";
import type { VNode } from "preact";
import { sessionLink } from "../address.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { Badge } from "../ui/controls.tsx";

export function nameOf({ id, title, preview }: SessionInfo): string {
  return id === trailId ? "Service trail" : title?.trim() || preview?.trim() || id;
}

export const relationNames = { fork: "Fork", claimed_fork: "Claimed fork", subagent: "Subagent" } as const;

export function SessionBadges({ session }: { session: SessionInfo }): VNode {
  const { relation, status, hold, pendingApprovals } = session;
  return (
    <>
      {relation && (
        <Badge tone="accent" icon={relation === "subagent" ? "agent" : "fork"}>
          {relationNames[relation]}
        </Badge>
      )}
      {pendingApprovals > 0 && (
        <Badge tone="warn" icon="clock">
          {pendingApprovals} waiting
        </Badge>
      )}
      {status === "archived" && <Badge>Archived</Badge>}
      {hold && <Badge icon="lock">On hold</Badge>}
    </>
  );
}

/** A session in a table: its name as a link, its marks and its id. */
export function SessionCell({ session, onOpen }: { session: SessionInfo; onOpen?(): void }): VNode {
  return (
    <div class="session-cell">
      <div class="title">
        <a class="clipped" href={sessionLink(session.id)} onClick={onOpen}>
          <Text>{nameOf(session)}</Text>
        </a>
        <SessionBadges session={session} />
      </div>
      <code class="clipped muted">{session.id}</code>
    </div>
  );
}
