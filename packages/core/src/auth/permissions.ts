import { TrajectoryError } from "../base/errors.ts";
import { type Access, type EventType, trailId } from "../events/event.ts";
import { type Caller, defaultProject, type Role } from "./caller.ts";

/** The facts about a session that permissions depend on. Every commit carries them. */
export interface Guarded {
  sessionId: string;
  access: Access;
}

export function forbidden(detail: string): TrajectoryError {
  return new TrajectoryError("forbidden", "forbidden", detail);
}

export function requireRole(caller: Caller, allowed: readonly Role[], action: string): void {
  if (allowed.includes(caller.role)) return;
  throw forbidden(
    `The ${caller.role} role may not ${action}. Use a credential with the role ${allowed.join(" or ")}.`,
  );
}

export const writingRoles: readonly Role[] = ["agent", "member", "admin"];
export const auditingRoles: readonly Role[] = ["auditor", "admin"];

export function inProject(caller: Caller, project: string): boolean {
  return caller.projects.length === 0 ? project === defaultProject : caller.projects.includes(project);
}

function owns(caller: Caller, access: Access): boolean {
  return caller.actor === access.owner || caller.actor === access.parentOwner;
}

export function mayRead(caller: Caller, { sessionId, access }: Guarded): boolean {
  if (auditingRoles.includes(caller.role)) return true;
  if (sessionId === trailId) return false;
  return owns(caller, access) || (caller.role === "member" && inProject(caller, access.project));
}

export function sessionIdTaken(sessionId: string): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "session_id_taken",
    `The session id ${sessionId} is taken. Choose another.`,
  );
}

/** Throws unless the caller may append events of these types to a session that exists. */
export function checkAppend(caller: Caller, session: Guarded, types: readonly EventType[]): void {
  if (!mayRead(caller, session)) throw sessionIdTaken(session.sessionId);
  if (caller.role === "admin" || owns(caller, session.access)) return;
  if (types.every((type) => type === "user.message")) return;
  throw forbidden("A member may only send user.message to someone else's session. Fork it to do more.");
}

/** The owner and project of a session that the caller creates. */
export function accessForNew(caller: Caller, named: { owner?: string; project?: string }): Access {
  const { owner = caller.actor, project = caller.projects[0] ?? defaultProject } = named;
  if (caller.role === "admin") return { owner, project };
  if (owner !== caller.actor) throw forbidden("Only an admin may create a session for another owner.");
  if (!inProject(caller, project)) {
    const own = caller.projects.join(", ") || defaultProject;
    throw forbidden(
      `This credential has no access to the project ${JSON.stringify(project)}. Its projects: ${own}.`,
    );
  }
  return { owner, project };
}
