/** API keys, sign-in claims, who listens to a session, and the trail of people's actions. */

export { callerOf } from "./claims.ts";
export { keyIdPattern, keyPrefix, unauthenticated } from "./keys.ts";
export type { Listener } from "./listener.ts";
export { Listeners } from "./listeners.ts";
export { type ReviewedSettings, reviewedSettings, settingsRecorder } from "./settings.ts";
export { serviceActor } from "./trail.ts";
