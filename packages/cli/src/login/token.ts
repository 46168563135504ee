import { jobToken } from "./github-actions.ts";
import { readLogin, withLoginLock, writeLogin } from "./store.ts";

/**
 * The token that `trajectory login` stored for this server, refreshed if it is due, or else a GitHub Actions
 * job's own. It is asked for before each request.
 */
export async function storedToken(baseUrl: string): Promise<string | undefined> {
  const login = await readLogin(baseUrl);
  if (!login) return jobToken(baseUrl);
  if (Date.now() < login.refreshAt) return login.token;
  try {
    return await withLoginLock(baseUrl, () => refreshed(baseUrl));
  } catch (error) {
    if (Date.now() < login.expiresAt) return login.token;
    throw error;
  }
}

async function refreshed(baseUrl: string): Promise<string | undefined> {
  // Another process may have refreshed it, or signed out, while this one waited for the lock.
  const login = await readLogin(baseUrl);
  if (!login || Date.now() < login.refreshAt) return login?.token;
  const fresh = await (await import("./issuer.ts")).refresh(login);
  await writeLogin(baseUrl, fresh);
  return fresh.token;
}
