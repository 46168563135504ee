/** The first three characters of all that the hints can match. A test holds every rule to this. */
const openings = String.raw`
  PRI LS0 AGE AKI ASI ecr SEC ess SES Sec Acc Sha AIz ya2 GOC ghp gho ghu ghs ghr git glp glr gld xox xap hoo
  sk_ rk_ whs sk- gsk xai ppl hf_ npm pyp SG. hvs hvb tra eyJ ear Bas :// [RE \u0`;

const openingChars = 3;
/** 15 bits for the three characters at `at`. The factor's zero byte shifts the word's fourth out. */
function keyAt(view: DataView, at: number): number {
  return Math.imul(view.getInt32(at, true), 0xc2b2af00) >>> 17;
}

const windowChars = 16 * 1024;
/** With room to read words past the end. What is left there from an earlier text can only cause a needless try. */
const window = Buffer.alloc(windowChars + 8);
const words = new DataView(window.buffer, window.byteOffset, window.length);

const opens = new Uint8Array(2 ** 15);
for (const opening of openings.trim().split(/\s+/)) {
  window.write(opening);
  opens[keyAt(words, 0)] = 1;
}

/** The first place in the window, from `from`, at which an opening may start. `length` or more if there is none. */
function nextOpening(from: number, length: number): number {
  // A bundler makes variables of a module's constants, which the loop would look up and check each time.
  const [view, table] = [words, opens];
  let at = from;
  for (; at < length; at += 2) if (table[keyAt(view, at)] !== 0 || table[keyAt(view, at + 1)] !== 0) break;
  return table[keyAt(view, at)] === 0 ? at + 1 : at;
}

/**
 * Whether `hints` matches anywhere in a text. The expression alone tries each of its alternatives at every
 * character, which was a tenth of an append. This tries it only where an opening may be.
 */
export function sieveFor(hints: string): (text: string) => boolean {
  const hintHere = new RegExp(hints, "y");
  return (text) => {
    // Windows overlap, so that every opening is whole in one of them.
    for (let start = 0; start < text.length; start += windowChars - (openingChars - 1)) {
      // One byte for each character, so the positions agree. Bytes are quicker to walk than a string.
      const length = window.write(text.slice(start, start + windowChars), "latin1");
      for (let at = nextOpening(0, length); at < length; at = nextOpening(at + 1, length)) {
        hintHere.lastIndex = start + at;
        if (hintHere.test(text)) return true;
      }
    }
    return false;
  };
}
