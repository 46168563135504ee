import { isNotEnforced } from "../session/guarding.ts";
import type { Judgement } from "../session/rules.ts";
import { RowList } from "./row-list.ts";
import type { CallRow } from "./rows.ts";
import type { Report } from "./schema.ts";

type Lists = "rule_matches" | "not_enforced" | "unguarded_calls";

/** The part of a report that says which calls the rules saw, and what they said. */
export class GuardSummary {
  readonly #counts = { guarded: 0, outage: 0, unlogged: 0 };
  readonly #matches = new RowList<CallRow>();
  readonly #notEnforced = new RowList<CallRow>();
  readonly #unguarded = new RowList<CallRow>();

  call(row: CallRow, { guard, logged }: Judgement): void {
    if (guard.guarded) this.#counts.guarded++;
    else this.#unguarded.add(row);
    if (guard.guarded && guard.rule !== null) this.#matches.add(row);
    if (isNotEnforced(guard)) this.#notEnforced.add(row);
    if (guard.outage) this.#counts.outage++;
    if (!logged) this.#counts.unlogged++;
  }

  get fields(): Pick<Report, "guard" | Lists> {
    return {
      guard: { ...this.#counts, unguarded: this.#unguarded.total, not_enforced: this.#notEnforced.total },
      rule_matches: this.#matches.rows(),
      not_enforced: this.#notEnforced.rows(),
      unguarded_calls: this.#unguarded.rows(),
    };
  }

  get omitted(): Record<Lists, number> {
    return {
      rule_matches: this.#matches.omitted,
      not_enforced: this.#notEnforced.omitted,
      unguarded_calls: this.#unguarded.omitted,
    };
  }
}
