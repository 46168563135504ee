/**
 * Recognizes an event that is sent again after the masks have changed: by an upgrade, by a change to the team's
 * patterns, or because a client masks more or less than the server. A mistake here drops an event in silence, so
 * a mask stands only for what could have been a secret, and all the other text must be the same.
 */
import { parseJson, sameJson, stringifyJson } from "../base/json/exact.ts";
import { isObject, type Json, type JsonObject } from "../base/json/value.ts";
import { findBuiltIn } from "./built-in-finder.ts";
import { findMasks, joinOverlaps, type Secret } from "./masks.ts";
import { builtInKinds } from "./rules.ts";
import { decodeEscapes } from "./unescape.ts";

/** Today's masking, as the config sets it. */
export interface Masking {
  findTeam(text: string): Secret[];
  mask(json: string): string;
}

interface Comparison extends Masking {
  /** Set for an event that its client masked and split, so that the sent side no longer shows its secrets. */
  maskedByClient?: boolean;
}

/** How much of a text is searched for, so that no search takes more than linear time. */
const probeChars = 64;

export function sameButForMasks(stored: string, sent: string, masking: Masking): boolean {
  // Today's masks on both sides settle all that the earlier rules left in the clear.
  const maskedStored = masking.mask(stored);
  const maskedSent = masking.mask(sent);
  if (sameJson(maskedStored, maskedSent)) return true;
  return (
    sameData(parseJson(stored), parseJson(sent), masking) ||
    sameData(parseJson(maskedStored), parseJson(maskedSent), masking)
  );
}

function sameData(stored: Json, sent: Json, masking: Masking): boolean {
  const sameText = (a: string, b: string): boolean => eitherHides(a, b, masking);
  const split = { ...masking, maskedByClient: true };
  if (!isObject(stored) || !isObject(sent)) return sameValue(stored, sent, sameText);
  // An event past the size limit is masked and then split by its client. Other masks change its hash, and move
  // the places where it is cut. Its parts are then compared in place of the hash.
  if (isObject(stored.overflow) && isObject(sent.overflow)) {
    if (!mayBeSameContent(stored.overflow, sent.overflow)) return sameValue(stored, sent, sameText);
    const sameStart = (a: string, b: string): boolean =>
      a.endsWith("…") && b.endsWith("…")
        ? sameExcerpt(a.slice(0, -1), b.slice(0, -1), split)
        : eitherHides(a, b, split);
    return sameValue({ ...stored, overflow: null }, { ...sent, overflow: null }, sameStart);
  }
  if (isOverflowPart(stored) && isOverflowPart(sent))
    return (
      stored.eventId === sent.eventId &&
      stored.part === sent.part &&
      stored.parts === sent.parts &&
      samePart(stored.text, sent.text, split)
    );
  return sameValue(stored, sent, sameText);
}

/** Compares the `overflow` members of two split events. Content with no mask in it must have the same hash. */
const mayBeSameContent = (stored: JsonObject, sent: JsonObject): boolean =>
  typeof stored.sha256 === "string" &&
  sameJson(
    stringifyJson({ ...stored, sha256: null, masked: null }),
    stringifyJson({ ...sent, sha256: null, masked: null }),
  ) &&
  (stored.sha256 === sent.sha256 || stored.masked === true || sent.masked === true);

const isOverflowPart = (data: JsonObject): data is JsonObject & { text: string } =>
  data.name === "overflow" && typeof data.text === "string";

function sameValue(
  left: Json | undefined,
  right: Json | undefined,
  sameText: (a: string, b: string) => boolean,
): boolean {
  if (typeof left === "string" && typeof right === "string") return left === right || sameText(left, right);
  if (Array.isArray(left) && Array.isArray(right))
    return left.length === right.length && left.every((item, at) => sameValue(item, right[at], sameText));
  if (!isObject(left) || !isObject(right)) return sameJson(stringifyJson(left), stringifyJson(right));
  // Members' names are masked too, so those that only one side has are paired in their order.
  const onlyLeft = Object.keys(left).filter((name) => !Object.hasOwn(right, name));
  const onlyRight = Object.keys(right).filter((name) => !Object.hasOwn(left, name));
  const renamed = new Map(onlyLeft.map((name, at) => [name, onlyRight[at] ?? name]));
  return (
    onlyLeft.length === onlyRight.length &&
    Object.entries(left).every(([name, value]) => {
      const other = renamed.get(name) ?? name;
      return (name === other || sameText(name, other)) && sameValue(value, right[other], sameText);
    })
  );
}

const eitherHides = (a: string, b: string, masking: Comparison): boolean =>
  hides(a, b, masking, false) || hides(b, a, masking, false);

/** As `eitherHides`, for texts that start at the same place and are cut off at different ones. */
const sameExcerpt = (a: string, b: string, masking: Comparison): boolean =>
  hides(a, b, masking, true) || hides(b, a, masking, true);

/** Whether two parts of an overflow are the same content, where one may start a little later than the other. */
function samePart(a: string, b: string, masking: Comparison): boolean {
  const startsIn = (earlier: string, later: string): boolean => {
    const shift = earlier.indexOf(later.slice(0, probeChars));
    return earlier.endsWith(later) || (shift >= 0 && sameExcerpt(earlier.slice(shift), later, masking));
  };
  return startsIn(a, b) || startsIn(b, a);
}

/** The secrets and masks in a text, by every built-in rule, whichever the config skips, and the team's patterns. */
function secretsIn(text: string, { findTeam }: Masking): Secret[] {
  const json = JSON.stringify(text);
  // The rules find spans of JSON text, whose decoded lengths give the same spans of the text itself.
  let [written, decoded] = [1, 0];
  const place = (position: number): number => {
    decoded += decodeEscapes(json.slice(written, position)).text.length;
    written = position;
    return decoded;
  };
  const builtIn = findBuiltIn(json, []).map(({ kind, start, end }) => ({
    kind,
    start: place(start),
    end: place(end),
  }));
  return joinOverlaps([...builtIn, ...findTeam(text), ...findMasks(text)]);
}

/** Whether `masked` is `text` with masks in place of some secrets. With `cutOff`, either may end early. */
function hides(masked: string, text: string, masking: Comparison, cutOff: boolean): boolean {
  const masks = findMasks(masked);
  const head = masked.slice(0, masks[0]?.start);
  if (!text.startsWith(head)) return cutOff && head.startsWith(text);
  if (masks.length === 0) return cutOff || masked === text;

  const secrets = secretsIn(text, masking);
  let [at, next] = [head.length, 0];
  for (const [index, mask] of masks.entries()) {
    while ((secrets[next]?.end ?? Number.POSITIVE_INFINITY) <= at) next++;
    const secret = secrets[next];
    const following = masked.slice(mask.end, masks[index + 1]?.start);
    const isLast = index === masks.length - 1;
    const fitsAt = (end: number): boolean =>
      (text.startsWith(following, end) && (cutOff || !isLast || end + following.length === text.length)) ||
      (cutOff && following.startsWith(text.slice(end)));
    // The mask ends where today's secret does, or else where the text that follows it is found.
    const ends = [secret?.end ?? -1, text.indexOf(following.slice(0, probeChars), at + 1)];
    if (isLast && !cutOff) ends[1] = text.length - following.length;
    const end = ends.find(
      (one) => one > at && fitsAt(one) && mayHide(mask.kind, text, { start: at, end: one }, secret, masking),
    );
    if (end === undefined) return false;
    at = end + following.length;
    if (cutOff && at >= text.length) return true;
  }
  return true;
}

/** Whether a mask of this kind may stand for a span of the text. `secret` is the first that ends after its start. */
function mayHide(
  kind: string,
  text: string,
  { start, end }: { start: number; end: number },
  secret: Secret | undefined,
  { maskedByClient = false }: Comparison,
): boolean {
  if (secret && secret.start <= start && secret.end >= end) return true;
  const hidden = text.slice(start, end);
  // A line of a private key in an array is known only by the lines before it, which are masked by now.
  if (kind === "private_key" && hidden === text && isKeyLine(text)) return true;
  // One client masked a token whole, and another, of an earlier release, only a part of it.
  return maskedByClient && builtInKinds.has(kind) && /^[\w.-]*\[REDACTED:[\w-]+\][\w.+/=~%-]*$/.test(hidden);
}

/** Whether a text is one run of base64, with no word beside it, though perhaps a diff's mark or a line number. */
function isKeyLine(text: string): boolean {
  const [run = "", ...others] = (text.match(/[A-Za-z0-9+/=]+/g) ?? []).filter((one) => /[A-Za-z]/.test(one));
  return others.length === 0 && run.length >= 16 && /[A-Z]/.test(run) && /[a-z]/.test(run);
}
