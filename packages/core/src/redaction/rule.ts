/**
 * What a built-in rule is, and the pieces that rules are written with.
 *
 * Rules are matched against an event's minified JSON text, where a line break is `\n`, a quote inside a string is
 * `\"`, and JSON nested in a string has more backslashes. A member's name is therefore the context of its value.
 * What a rule masks must stay inside one string and must not split an escape.
 *
 * The Python SDK runs the same expressions, so they use only syntax that both languages read alike. Each takes
 * linear time: a repeat has a bound, or cannot fail, or can start only once in a run of its characters.
 */
export interface Rule {
  kind: string;
  /** Literal text of at least three characters, with one of which every match starts. */
  prefixes: string[];
  /** What stands between the prefix and the secret. Without it, the prefix is the start of the secret. */
  context?: string;
  /** The secret, or the rest of it. It has no capturing group. */
  secret: string;
  /** Whether the prefix must start a word, because it is short enough to turn up inside one. */
  startsWord?: boolean;
  /** How many characters before the prefix belong to the secret. `secret` checks them with a lookbehind. */
  charsBefore?: number;
  /** Whether a match may turn up by chance inside base64 data, where it is left alone. */
  byChance?: boolean;
  /** Whether the secret is several strings of an array, each of which is masked. */
  spansStrings?: boolean;
}

const raw = String.raw;

export const alnum = "[A-Za-z0-9]";
export const base64 = "[A-Za-z0-9+/]";
export const urlSafe = raw`[\w-]`;
export const unicodeEscape = raw`\\u[0-9a-fA-F]{4}`;

export const anyOf = (...alternatives: string[]): string => `(?:${alternatives.join("|")})`;

/** `chars{count,}`, written so that V8 keeps no backtracking entry for each character of a long run. */
export const atLeast = (count: number, chars: string): string => `${chars}{${count}}${chars}*`;

/** Not in the middle of a word, though perhaps after an escape, a diff's minus or a terminal colour. */
export const wordStart = anyOf(
  raw`(?<!\w)(?<![\w-]-)(?!(?<=\\)[bfnrtu])`,
  ...[raw`\\[bfnrt]`, unicodeEscape].flatMap((escaped) => [`(?<=${escaped})`, `(?<=${escaped}-)`]),
  "(?<=%[0-9A-Fa-f]{2})",
  raw`(?<=[;:]\d\d\dm)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[[mK])`,
);

/** A quote inside a string. An odd number of backslashes tells it from the quote that ends the string. */
const quote = raw`(?:\\(?:\\\\)*"|['\x60])`;
const blanks = raw` *(?:\\+t *){0,8}`;
export const lineBreak = raw`(?:\\+r)?\\+n`;

/** What joins a name to its value: in JSON, YAML, XML, source code, a header, a URL or a command line. */
export const assigned = anyOf(
  // A member, the next argument in an array, or a pair of name and value.
  raw`"(?::"|,"(?:[Vv]alue":")?)`,
  raw`(?:${quote}\]?)?${blanks}${anyOf(
    `${anyOf("=>", ":=", "[:=>]", "%3[Dd]", ": str =", raw`\[None\]:`, `,(?= ?${quote})`)}${blanks}(?:(?:[|>]-?)?${lineBreak} +)?`,
    raw`(?:${lineBreak} +|, ?${quote})[Vv]alue${quote}?: ?`,
    raw`(?:(?<= )|(?<=\\t))`,
  )}${quote}?`,
);

/** A word in lower case, with a capital, and in capitals. */
export const spellings = (word: string): string[] => [
  word,
  word.charAt(0).toUpperCase() + word.slice(1),
  word.toUpperCase(),
];

/** Further words of a name, as in `_access_key`, `AccessKey` or `-ACCESS-KEY`. */
export const thenWords = (...words: string[]): string =>
  words.map((word) => `[ _-]?${anyOf(...spellings(word))}`).join("");
