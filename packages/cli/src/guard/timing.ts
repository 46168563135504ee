/** The guard's time limits, which must all end before the agent's timeout for the hook does. */
import { limits, minuteMs, secondMs } from "@trajectory/core";
import { guardOverheadMs } from "@trajectory/sdk/internal";

/** How long a person has to answer. Both agents give a hook 10 minutes unless their settings say otherwise. */
export const waitMsDefault = 5 * minuteMs;
export const inputMsMax = 5 * secondMs;
/** How long one check may spend on reporting calls that ran in an outage. */
export const reportingMsMax = 2 * secondMs;
const slackMs = 8 * secondMs;

/** When the guard gives up, whatever it is doing. */
export const guardMsMax = (waitMs: number): number =>
  inputMsMax + Math.min(waitMs, limits.askSecondsMax * secondMs) + guardOverheadMs + reportingMsMax + slackMs;

/** The agent's timeout for the hook. The half minute is for a login shell and Node to start on a busy machine. */
export const hookTimeoutSeconds = (waitMs: number): number => Math.ceil(guardMsMax(waitMs) / secondMs) + 30;
