/**
 * Writes figures into the manual. A table there stands between `<!-- benchmark: SECTION… -->` and `<!-- end -->`,
 * and shows each figure's detail too if the list of sections ends in `+detail`.
 */
import { type Figure, rounded } from "./figures.ts";

const placeholder = /(<!-- benchmark: ([^>]+) -->\n)[\s\S]*?(<!-- end -->)/g;
const detailFlag = "+detail";

function tableOf(figures: readonly Figure[], withDetail: boolean): string {
  const rows = [
    ["Measure", "Result", "Detail"],
    ["-", "-", "-"],
    ...figures.map(({ measure, value, unit, detail = "" }) => [measure, `${rounded(value)}${unit}`, detail]),
  ];
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.map((cells) => line(withDetail ? cells : cells.slice(0, 2))).join("\n");
}

/** The page with the description of the run, and with each table whose sections have all been measured. */
export function withTables(page: string, run: string, measured: ReadonlyMap<string, Figure[]>): string {
  return page.replace(placeholder, (whole, start: string, list: string, end: string) => {
    if (list === "run") return `${start}\n${run}\n\n${end}`;
    const sections = list.split(" ").filter((name) => name !== detailFlag);
    if (!sections.every((name) => measured.has(name))) return whole;
    const figures = sections.flatMap((name) => measured.get(name) ?? []);
    return `${start}\n${tableOf(figures, list.endsWith(detailFlag))}\n\n${end}`;
  });
}
