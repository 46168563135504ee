/**
 * Codex runs no hook for a script, but does for each call that the script makes, under an id that nothing ties to the
 * script. So a script is joined to those proposals by the commands that it quotes.
 */
import type { Json } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { type Terms, termsOf } from "./binding.ts";
import { BoundedMap } from "./bounded.ts";
import type { Call, Proposal, QuotedCommand, Readers } from "./facts.ts";

/** Past any of these, a script is judged by its own text. */
const scriptCharsMax = 100_000;
const literalsMax = 1000;
const proposalsPerCommandMax = 100;

// The closing quote is optional, so that text which lacks one is not read again from each later quote.
const stringLiteral = /"((?:[^"\\]|\\.)*)"?|'((?:[^'\\]|\\.)*)'?|`((?:[^`\\]|\\.)*)`?/gs;
const escapes: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

const literalsIn = (script: string): string[] =>
  Array.from(script.matchAll(stringLiteral), ([, double, single, template]) =>
    (double ?? single ?? template ?? "").replace(/\\(.)/gs, (_, char: string) => escapes[char] ?? char),
  );

export class ScriptCommands {
  readonly #commands = new BoundedMap<string, QuotedCommand>(limits.stateItemsMax);

  constructor(private readonly readers: Readers) {}

  noteProposal(proposal: Proposal): void {
    if (!proposal.call.match || proposal.inherited || proposal.ruling.outage) return;
    const { proposals } = this.#commandOf(proposal.terms);
    if (proposals.length < proposalsPerCommandMax) proposals.push(proposal);
  }

  /** If the call is a script that meets a rule by a command that it quotes: all such commands. */
  quotedBy(call: Call, script: Json | undefined, cwd: string | undefined): QuotedCommand[] | undefined {
    if (!call.match || call.inherited || call.toolWord !== "exec") return undefined;
    if (typeof script !== "string" || script.length > scriptCharsMax) return undefined;
    const literals = literalsIn(script);
    if (literals.length > literalsMax) return undefined;
    const { classify, digest, match } = this.readers;
    const matched = literals.flatMap((command) => {
      const action = classify("Bash", { command });
      const rule = match?.("Bash", action, cwd);
      return rule && rule.action !== "allow"
        ? { rule: rule.rule, terms: termsOf(action, { command }, digest) }
        : [];
    });
    if (!matched.some(({ rule }) => rule === call.match?.rule)) return undefined;
    const commands = matched.map(({ terms }) => this.#commandOf(terms));
    for (const command of commands) command.quotes++;
    return commands;
  }

  #commandOf(terms: Terms): QuotedCommand {
    const key = JSON.stringify([...terms]);
    const command = this.#commands.get(key) ?? { quotes: 0, proposals: [] };
    this.#commands.set(key, command);
    return command;
  }
}

/** Whether the command was proposed as often as it is quoted, apart from the calls that the model made itself. */
export const wasAlwaysProposed = ({ quotes, proposals }: QuotedCommand): boolean =>
  proposals.filter(({ call }) => call.nested || !call.logged).length >= quotes;
