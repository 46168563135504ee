/** Callers, roles and what each may do. */

export { type Caller, defaultProject, type KeyInfo, localCaller, type Role, roles } from "./caller.ts";
export { issuerTimeoutMs, issuerUnavailable } from "./issuer.ts";
export {
  accessForNew,
  auditingRoles,
  checkAppend,
  inProject,
  mayRead,
  requireRole,
  sessionIdTaken,
  writingRoles,
} from "./permissions.ts";
