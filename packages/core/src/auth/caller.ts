export const roles = ["agent", "member", "auditor", "admin"] as const;

export type Role = (typeof roles)[number];

/** Who is asking. */
export interface Caller {
  /** `key:NAME`, `oidc:ISSUER:SUBJECT`, or `local`. */
  actor: string;
  role: Role;
  projects: readonly string[];
}

/** The one user of a local server without auth. */
export const localCaller: Caller = { actor: "local", role: "admin", projects: [] };

/** The service itself, when it acts on no one's request. */
export const serviceCaller: Caller = { actor: "service", role: "admin", projects: [] };

export const defaultProject = "default";

/** All that is known of an API key but the key itself. Times are Unix milliseconds. */
export interface KeyInfo {
  id: string;
  name: string;
  role: Role;
  projects: string[];
  createdAt: number;
  createdBy: string;
  expiresAt: number | null;
  revokedAt: number | null;
}
