import { anyOf, type Rule, wordStart } from "./rule.ts";

/** The rules as expressions. The Python SDK ships this as JSON. */
export interface CompiledRules {
  /** Matches wherever some rule does. Text is scanned once with this, however many rules there are. */
  scanner: string;
  /** For telling which rule matched. The one group of `pattern` is the secret, and ends the match. */
  rules: (Omit<Rule, "context" | "secret" | "startsWord"> & { pattern: string })[];
}

const literal = (text: string): string => text.replace(/[.?]/g, "\\$&");

function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}

/** Matches any of the texts, comparing each character once instead of once for each text. */
function prefixTree(texts: string[]): string {
  if (texts.includes("")) return "";
  if (texts.length === 1) return literal(texts.join(""));
  const branches = groupBy(texts, (text) => text.charAt(0)).map(
    ([first, group]) => literal(first) + prefixTree(group.map((text) => text.slice(1))),
  );
  return branches.length > 1 ? anyOf(...branches) : branches.join("");
}

const anyLiteral = (texts: string[]): string => anyOf(...texts.map(literal));

/** Matches any of the rules, trying only those that start with the character at hand. */
function byFirstCharacter(rules: Rule[]): string {
  const firsts = new Set(rules.flatMap(({ prefixes }) => prefixes.map((prefix) => prefix.charAt(0))));
  const branchOf = (first: string): string[] =>
    rules.flatMap(({ prefixes, context = "", secret }) => {
      const rests = prefixes.filter((prefix) => prefix.startsWith(first)).map((prefix) => prefix.slice(1));
      return rests.length > 0 ? anyLiteral(rests) + context + secret : [];
    });
  return anyOf(...[...firsts].map((first) => literal(first) + anyOf(...branchOf(first))));
}

export function compileRules(rules: readonly Rule[]): CompiledRules {
  const atWordStart = byFirstCharacter(rules.filter(({ startsWord }) => startsWord));
  const anywhere = rules
    .filter(({ startsWord }) => !startsWord)
    .map(({ prefixes, context = "", secret }) => prefixTree(prefixes) + context + secret);
  // The lookahead rules out most places at once, so that every text takes about the same time.
  return {
    scanner: `(?=${prefixTree(rules.flatMap(({ prefixes }) => prefixes))})${anyOf(...anywhere, wordStart + atWordStart)}`,
    rules: rules.map(({ context, secret, startsWord, ...rule }) => {
      const start = (startsWord ? wordStart : "") + anyLiteral(rule.prefixes);
      return {
        ...rule,
        pattern: context === undefined ? `(${start}${secret})` : `${start}${context}(${secret})`,
      };
    }),
  };
}
