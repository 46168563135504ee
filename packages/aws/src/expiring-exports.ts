/**
 * The folders of the exports bucket whose files go after `exports.keep_days`: sessions' downloads, audit exports
 * and Athena's results. What lies under `scheduled/` is kept.
 */
export const expiringExports = ["sessions/", "jobs/", "athena/"];
