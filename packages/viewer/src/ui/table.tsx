import type { ComponentChildren, VNode } from "preact";

export interface Column<T> {
  name: string;
  /** `main` takes the spare width. At phone width the others go under it, but for those marked `wide`. */
  kind?: "main" | "number" | "wide" | "wide number" | "actions";
  cell(row: T): ComponentChildren;
}

interface TableProps<T> {
  label: string;
  columns: Column<T>[];
  rows: readonly T[];
  keyOf?(row: T): string;
}

export function Table<T>({ label, columns, rows, keyOf }: TableProps<T>): VNode {
  return (
    <div class="card table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ name, kind }) => (
              <th key={name} scope="col" class={kind}>
                <span>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf?.(row) ?? index}>
              {columns.map(({ name, kind, cell }) => (
                <td key={name} class={kind} data-name={name}>
                  <div class="cell">{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
