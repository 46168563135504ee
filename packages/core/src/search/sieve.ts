/** Rules out stored JSON without decoding it. That is several times quicker than folding its case, or parsing it. */
import { isAscii } from "node:buffer";
import { foldCase } from "../base/text.ts";
import { isNumeric } from "../events/search.ts";

/** False only if no record in these bytes can match. */
export type Sieve = (stored: Buffer) => boolean;

/** Every other character whose folded form has ASCII in it, such as ß, the Kelvin sign and the ligature ﬁ. */
export const foldingToAscii = [
  ...[
    0xdf, 0x131, 0x149, 0x17f, 0x1f0, 0x37e, 0x1e96, 0x1e97, 0x1e98, 0x1e99, 0x1e9a, 0x1e9e, 0x1fef, 0x212a,
  ],
  ...[0xfb00, 0xfb01, 0xfb02, 0xfb03, 0xfb04, 0xfb05, 0xfb06],
];

/** A longer run rules out no more, and the time for each byte would grow with it. */
const runCharsMax = 24;
/** V8 makes a short string several times faster than a long one. Windows overlap by a run, the longest sign. */
const windowBytes = 32 * 1024;
const byte = (code: number): string => `\\x${code.toString(16).padStart(2, "0")}`;
const bytesOf = (text: string): string => Array.from(Buffer.from(text), byte).join("");

const foldsToAscii = new RegExp(foldingToAscii.map((code) => bytesOf(String.fromCharCode(code))).join("|"));
const escapedAscii = new RegExp(
  `\\\\u(?:00[2-7]|${foldingToAscii.map((code) => code.toString(16).padStart(4, "0")).join("|")})`,
  "i",
);
/** A number that reads back with other digits: one with an exponent, and one so small or large that it gets one. */
const respelledNumber = /[:,[]-?(?:[\d.]{1,20}[eE]|0\.0{6}|[\d.]{21})/;
/** An overflow event holds JSON in a string, cut at any place, so its bytes say too little. */
const overflowEvent = '"name":"overflow"';

/** Goes by the longest run of the query that JSON writes as it is, unless it uses a `\u` escape. */
export function sieveFor(query: string): Sieve {
  const needle = foldCase(query);
  const runs = needle.split(/[^ -~]|["\\/]/);
  const run = runs.reduce((longest, next) => (next.length > longest.length ? next : longest));
  if (run.trim() === "") {
    if (isAscii(Buffer.from(needle))) return () => true;
    return (stored) => !isAscii(stored) || stored.includes("\\u") || stored.includes(overflowEvent);
  }
  const asWritten = new RegExp(bytesOf(run.slice(0, runCharsMax)), "i");
  const numeric = isNumeric(needle);
  return (stored) => {
    const signs = [asWritten];
    if (stored.includes("\\u")) signs.push(escapedAscii);
    if (!isAscii(stored)) signs.push(foldsToAscii);
    if (numeric) signs.push(respelledNumber);
    for (let start = 0; start < stored.length; start += windowBytes) {
      const text = stored.toString("latin1", start, start + windowBytes + runCharsMax);
      if (signs.some((sign) => sign.test(text))) return true;
    }
    return stored.includes(overflowEvent);
  };
}
