import { isNotEnforced } from "../session/guarding.ts";
import type { Judgement } from "../session/rules.ts";
import { RowList } from "./row-list.ts";
import type { CallRow } from "./rows.ts";
import type { Report } from "./schema.ts";

type Lists = "rule_matches" | "not_enforced" | "unguarded_calls";

export class GuardCounts {
  guarded = 0;
  unguarded = 0;
  outage = 0;
  not_enforced = 0;
  unlogged = 0;

  add({ guard, logged }: Judgement): void {
    this[guard.guarded ? "guarded" : "unguarded"]++;
    if (guard.outage) this.outage++;
    if (isNotEnforced(guard)) this.not_enforced++;
    if (!logged) this.unlogged++;
  }
}

/** The part of a report that says which calls the rules saw, and what they said. */
export class GuardSummary {
  readonly #counts = new GuardCounts();
  readonly #matches = new RowList<CallRow>();
  readonly #notEnforced = new RowList<CallRow>();
  readonly #unguarded = new RowList<CallRow>();

  call(row: CallRow, judgement: Judgement): void {
    const { guard } = judgement;
    this.#counts.add(judgement);
    if (!guard.guarded) this.#unguarded.add(row);
    if (guard.guarded && guard.rule !== null) this.#matches.add(row);
    if (isNotEnforced(guard)) this.#notEnforced.add(row);
  }

  get fields(): Pick<Report, "guard" | Lists> {
    return {
      guard: { ...this.#counts },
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
