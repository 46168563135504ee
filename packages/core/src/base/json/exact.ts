import { decodeString, measureValue, skipSpace, skipString } from "./scan.ts";
import { ExactNumber, isObject, type Json, type JsonObject } from "./value.ts";

/** A double holds every number that is written in this many digits and points, and has no exponent. */
const safeCharsMax = 15;

const isDigitOrPoint = (code: number): boolean => (code >= 0x30 && code <= 0x39) || code === 0x2e;
const isExponent = (code: number): boolean => code === 0x65 || code === 0x45;

/** Might a number here change in a double? Most of an event is strings, which are stepped over. */
function holdsRiskyNumber(text: string): boolean {
  for (let at = 0, run = 0; at < text.length; ) {
    const code = text.charCodeAt(at);
    if (run > 0 && isExponent(code)) return true;
    run = isDigitOrPoint(code) ? run + 1 : 0;
    if (run > safeCharsMax) return true;
    at = code === 0x22 ? skipString(text, at) : at + 1;
  }
  return false;
}

/** `JSON.parse`, except that a number which a double would change becomes an `ExactNumber`. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  return holdsRiskyNumber(text) ? withExactNumbers(text) : value;
}

/** Builds the value of valid JSON text. It keeps its own stack, so no depth overflows it. */
function withExactNumbers(text: string): Json {
  const root: Json[] = [];
  const open: (Json[] | JsonObject)[] = [root];
  let name: string | undefined;
  const place = (value: Json): void => {
    const parent = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    // Plain assignment would let "__proto__" set the prototype.
    else
      Object.defineProperty(parent, name ?? "", {
        value,
        enumerable: true,
        writable: true,
        configurable: true,
      });
    name = undefined;
  };
  for (let at = skipSpace(text, 0); at < text.length; at = skipSpace(text, at)) {
    const start = at++;
    const char = text[start];
    if (char === "{" || char === "[") {
      const container = char === "{" ? {} : [];
      place(container);
      open.push(container);
    } else if (char === "}" || char === "]") open.pop();
    else if (char === '"') {
      at = skipString(text, start);
      const string = decodeString(text, start, at);
      if (name === undefined && !Array.isArray(open.at(-1))) name = string;
      else place(string);
    } else if (char !== "," && char !== ":") {
      at = measureValue(text, start).end;
      place(scalar(text.slice(start, at)));
    }
  }
  return root[0] ?? null;
}

function scalar(token: string): Json {
  const value = JSON.parse(token) as null | boolean | number;
  if (typeof value !== "number") return value;
  const written = String(value);
  const held = written === token || (Number.isFinite(value) && decimal(written) === decimal(token));
  // Past 2^53 even digits that survive would be printed with an exponent, or invite wrong arithmetic.
  return held && Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : new ExactNumber(token);
}

/** One spelling for each decimal value: significant digits and a power of ten. */
function decimal(token: string): string {
  const [, sign = "", whole = "", fraction = "", exponent = "0"] =
    /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/.exec(token) ?? [];
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  if (end === 0) return "0";
  const power = Number(exponent) - fraction.length + digits.length - end;
  return Number.isSafeInteger(power) ? `${sign}${digits.slice(0, end)}e${power}` : token;
}

/** `JSON.stringify` for values that may hold an `ExactNumber`. */
export function stringifyJson(value: unknown, indent = 0): string {
  return holdsExactNumber(value)
    ? write(value, " ".repeat(indent), "\n")
    : JSON.stringify(value ?? null, null, indent);
}

function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return value instanceof ExactNumber || Object.values(value).some(holdsExactNumber);
}

function write(value: unknown, step: string, margin: string): string {
  if (value instanceof ExactNumber) return value.text;
  const inner = margin + step;
  const wrap = (open: string, items: string[], close: string): string =>
    step && items.length > 0
      ? open + inner + items.join(`,${inner}`) + margin + close
      : open + items.join(",") + close;
  if (Array.isArray(value))
    return wrap(
      "[",
      value.map((item) => write(item, step, inner)),
      "]",
    );
  if (!isObject(value) || typeof value.toJSON === "function") return JSON.stringify(value) ?? "null";
  const members = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([name, item]) => `${JSON.stringify(name)}:${step && " "}${write(item, step, inner)}`);
  return wrap("{", members, "}");
}

/** Whether two JSON texts mean the same, whatever their key order, escapes and spelling of numbers. */
export function sameJson(left: string, right: string): boolean {
  return left === right || sameValue(parseJson(left), parseJson(right));
}

function sameValue(left: Json | undefined, right: Json | undefined): boolean {
  if (left instanceof ExactNumber)
    return right instanceof ExactNumber && decimal(left.text) === decimal(right.text);
  if (Array.isArray(left)) {
    return (
      Array.isArray(right) &&
      left.length === right.length &&
      left.every((item, i) => sameValue(item, right[i]))
    );
  }
  if (!isObject(left) || !isObject(right)) return left === right;
  const names = Object.keys(left);
  return (
    names.length === Object.keys(right).length &&
    names.every((name) => Object.hasOwn(right, name) && sameValue(left[name], right[name]))
  );
}
