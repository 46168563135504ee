import { padded } from "../ids.ts";
import { minuteMs, secondMs } from "../limits.ts";

/** As `toISOString`, for a run of times after 1970. It is slow enough to matter, and neighbours mostly share their minute. */
export function isoTimes(): (ms: number) => string {
  let minute = { start: Number.NaN, text: "" };
  return (ms) => {
    const within = ms % minuteMs;
    if (ms - within !== minute.start)
      minute = { start: ms - within, text: new Date(ms).toISOString().slice(0, -7) };
    return `${minute.text}${padded(Math.floor(within / secondMs), 2)}.${padded(within % secondMs, 3)}Z`;
  };
}
