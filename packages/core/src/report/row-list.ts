import { limits } from "../base/limits.ts";

/** One of a report's lists: the earliest rows, up to a limit, and how many there were. */
export class RowList<Row extends { seq: number; id: string }> {
  total = 0;
  #rows: Row[] = [];

  add(row: Row): void {
    this.total++;
    if (this.#rows.push(row) >= 2 * limits.reportRowsMax) this.#rows = this.rows();
  }

  remove(id: string): void {
    const position = this.#rows.findIndex((row) => row.id === id);
    if (position < 0) return;
    this.#rows.splice(position, 1);
    this.total--;
  }

  rows(): Row[] {
    return this.#rows.toSorted((left, right) => left.seq - right.seq).slice(0, limits.reportRowsMax);
  }

  get omitted(): number {
    return this.total - Math.min(this.#rows.length, limits.reportRowsMax);
  }
}
