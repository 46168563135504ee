import { anyOf, atLeast, base64, lineBreak, type Rule, unicodeEscape } from "./rule.ts";

const raw = String.raw;
const kind = "private_key";

const label = "[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----";
const footer = `-----END ${label}`;
const padded = "[A-Za-z0-9+/=]";
const escapeOrDash = raw`\\.|-(?!----)`;

/** The key's first full line, perhaps after fields such as `Proc-Type`. Code that only names the header has none. */
const separator = raw`(?:[^A-Za-z0-9+/"\\-]|${escapeOrDash})`;
const firstLine = `(?:${base64}{0,39}${separator}{1,80}(?!${separator})){0,32}?${base64}{40}`;

const wholeKey = raw`(?=(?: |\\+[nrt]){0,20}${base64}{8}|${firstLine})[^"\\-]*(?:(?:${escapeOrDash})[^"\\-]*){0,2000}${footer}`;

// A diff, a listing, grep, a log or source code puts a few marks before each line: `+`, `12:`, `key.pem:3:`, a time.
const wordChar = raw`[\w./@~:+=-]`;
const word = `${wordChar}+(?!${wordChar})`;
const mark = raw`${word}(?:(?<![A-Za-z])|(?<=\dZ))`;
const gap = raw`(?:[^\w./@~:+=\\"-]|\\\\[nrt]?|\\["nrtbf]|${unicodeEscape}){1,80}`;
const marks = `(?:${mark}${gap}){0,3}?`;

/** A key with no footer, or with more lines than `wholeKey` takes, runs on for as long as its lines do. */
const nextLine = `${gap}${marks}${word}(?<=${padded}{16})`;
const lastLine = anyOf(
  raw`(?:[^"\\-]|${escapeOrDash}){0,300}${footer}`,
  `${gap}${marks}${wordChar}+(?<=${padded}{16})${wordChar}*`,
  raw`${gap}${base64}{1,15}==?(?=["\\])`,
);
const openKey = `${firstLine}${wordChar}*(?:${nextLine})*${lastLine}?`;

// A key that comes as an array of lines, as in a structured diff, has no one string that looks like a key.
const lineEnd = raw`(?:[',;+ ]|\\\\[rn]|\\["rnt]){0,80}(?="(?!:))`;
const blankOrField = raw`(?=(?:${gap})?(?:${mark}(?:${gap})?){0,4}(?:(?<=: )|"))(?:[^"\\]|\\.){0,400}`;
const arrayLine = (charsMin: number): string =>
  `(?:${gap})?${marks}${word}(?<=${padded}{${charsMin}})${lineEnd}`;

/** How the header goes on in base64, for PKCS 8, RSA, EC, OpenSSH, encrypted PKCS 8, DSA and PGP. */
const encodedLabel = anyOf(
  ...["QUklWQVRFIEtFWS0t", "SU0EgUFJJVkFURSBL", "FQyBQUklWQVRFIEtF", "PUEVOU1NIIFBSSVZB"],
  ...["FTkNSWVBURUQgUFJJ", "EU0EgUFJJVkFURSBL", "QR1AgUFJJVkFURSBL"],
);
const wrappedLines = raw`(?:(?<=${base64}{64})${lineBreak} *${base64}+={0,2}(?=["\\]))*`;

export const privateKeyRules: Rule[] = [
  { kind, prefixes: ["-----BEGIN "], secret: label + anyOf(wholeKey, openKey) },
  {
    kind,
    prefixes: ["-----BEGIN "],
    context: `${label}${lineEnd}(?:","${blankOrField}){0,8}?","`,
    secret: `${arrayLine(16)}(?:","${arrayLine(16)})*(?:","${arrayLine(1)}){0,2}`,
    spansStrings: true,
  },
  // A PEM file in base64, as in a kubeconfig or a Kubernetes secret.
  { kind, prefixes: ["LS0tLS1CRUdJTiB"], secret: `${encodedLabel}${padded}+${wrappedLines}` },
  { kind, prefixes: ["AGE-SECRET-KEY-"], secret: `(?:PQ-)?1${atLeast(58, "[A-Z0-9]")}` },
];
