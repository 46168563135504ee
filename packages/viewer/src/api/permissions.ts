/** What the server would allow the caller, so that the page offers nothing else. The server still decides. */

import { auditingRoles, inProject, localCaller, writingRoles } from "@trajectory/core/auth";
import { trailId } from "@trajectory/core/events";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Caller, SessionInfo } from "./shapes.ts";

export const CallerContext = createContext<Caller>(localCaller);

export function useCaller(): Caller {
  return useContext(CallerContext);
}

export function mayAudit({ role }: Caller): boolean {
  return auditingRoles.includes(role);
}

export function mayFork({ role }: Caller, session: SessionInfo): boolean {
  return writingRoles.includes(role) && session.id !== trailId;
}

export function mayRestore(caller: Caller, session: SessionInfo, parentOwner: string | undefined): boolean {
  const owns = [session.owner, parentOwner].includes(caller.actor);
  return mayFork(caller, session) && (caller.role === "admin" || owns);
}

export function mayDecide(caller: Caller, project: string, requester: string): boolean {
  if (caller.actor === requester && caller.actor !== localCaller.actor) return false;
  return caller.role === "admin" || (caller.role === "member" && inProject(caller, project));
}
