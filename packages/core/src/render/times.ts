import { padded } from "../base/ids.ts";
import { minuteMs, secondMs } from "../base/limits.ts";

const seconds = Array.from({ length: minuteMs / secondMs }, (_, count) => `${padded(count, 2)}.`);
const millis = Array.from({ length: secondMs }, (_, count) => `${padded(count, 3)}Z`);

/** As `toISOString`, for a run of times after 1970. It is slow enough to matter, and neighbours mostly share their minute. */
export function isoTimes(): (ms: number) => string {
  let minute = { start: Number.NaN, text: "" };
  let last = { ms: Number.NaN, text: "" };
  return (ms) => {
    if (ms === last.ms) return last.text;
    const within = ms % minuteMs;
    if (ms - within !== minute.start)
      minute = { start: ms - within, text: new Date(ms).toISOString().slice(0, -7) };
    last = {
      ms,
      text: `${minute.text}${seconds[Math.floor(within / secondMs)]}${millis[within % secondMs]}`,
    };
    return last.text;
  };
}
