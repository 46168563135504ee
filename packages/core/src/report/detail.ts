import { reportLimits } from "./limits.ts";

/** A list of a report: the earliest rows, up to a limit, and how many there were. */
export class Detail<Row extends { seq: number }> {
  total = 0;
  #rows: Row[] = [];

  add(row: Row): void {
    this.total++;
    if (this.#rows.push(row) >= 2 * reportLimits.detailRowsMax) this.#rows = this.rows();
  }

  rows(): Row[] {
    return this.#rows.toSorted((left, right) => left.seq - right.seq).slice(0, reportLimits.detailRowsMax);
  }

  get omitted(): number {
    return Math.max(0, this.total - reportLimits.detailRowsMax);
  }
}
