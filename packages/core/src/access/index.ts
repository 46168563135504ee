/** API keys, sign-in claims, and the trail of people's actions. */

export { callerOf } from "./claims.ts";
export { keyIdPattern, keyPrefix, unauthenticated } from "./keys.ts";
export { serviceActor } from "./trail.ts";
