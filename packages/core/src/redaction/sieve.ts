/** The first three characters of all that the hints can match. A test holds every rule to this. */
const openings = String.raw`
  PRI LS0 AGE AKI ASI ecr SEC ess SES Sec Acc Sha AIz ya2 GOC ghp gho ghu ghs ghr git glp glr gld xox xap hoo
  sk_ rk_ whs sk- gsk xai ppl hf_ npm pyp SG. hvs hvb tra eyJ ear Bas :// [RE \u0`;

const keyMask = 2 ** 15 - 1;
const roll = (key: number, code: number): number => ((key << 5) ^ code) & keyMask;

const opens = new Uint8Array(keyMask + 1);
for (const opening of openings.trim().split(/\s+/)) opens[Buffer.from(opening).reduce(roll, 0)] = 1;

const window = Buffer.alloc(16 * 1024);

/**
 * Whether `hints` matches anywhere in a text. The expression alone tries each of its alternatives at every
 * character, which was a tenth of an append. This tries it only where an opening may be.
 */
export function sieveFor(hints: string): (text: string) => boolean {
  const hintHere = new RegExp(hints, "y");
  return (text) => {
    for (let start = 0, key = 0; start < text.length; start += window.length) {
      // One byte for each character, so the positions agree. Bytes are quicker to walk than a string.
      const length = window.write(text.slice(start, start + window.length), "latin1");
      for (let at = 0; at < length; at++) {
        key = roll(key, window[at] as number);
        if (opens[key] === 0) continue;
        hintHere.lastIndex = start + at - 2;
        if (hintHere.test(text)) return true;
      }
    }
    return false;
  };
}
