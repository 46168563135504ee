import { formatCount, preview, visible } from "@trajectory/core";

export interface ProgressOptions {
  /** Without it there is no bar, only the amount done and the time taken. */
  total?: number;
  /** How an amount is written, such as `formatBytes`. */
  format?: (amount: number) => string;
}

export interface Progress {
  /** Sets how much is done and, if it has changed, the total. */
  update(done: number, total?: number): void;
  advance(amount: number): void;
  /** Removes the bar. */
  stop(): void;
}

const redrawMs = 200;
const barCells = 24;
// With wrapping off, a line that is too long is truncated by the terminal, so erasing one line removes all of it.
const [wrapOff, wrapOn, eraseLine] = ["\x1b[?7l", "\x1b[?7h", "\r\x1b[2K"];

let drawn = false;

/** Makes room for other output. The bar returns with its next redraw. */
export function eraseProgress(): void {
  if (drawn) process.stderr.write(eraseLine);
  drawn = false;
}

export function progressLine(
  label: string,
  done: number,
  elapsedMs: number,
  options: ProgressOptions,
): string {
  const { total, format = formatCount } = options;
  const name = visible(preview(label, 40));
  const seconds = `${Math.floor(elapsedMs / 1000)} s`;
  if (!total) return [name, ...(done > 0 ? [format(done)] : []), seconds].join("  ");
  const fraction = Math.min(Math.max(done / total, 0), 1);
  const bar = "█".repeat(Math.floor(fraction * barCells)).padEnd(barCells, "░");
  return `${name}  ${bar} ${Math.floor(fraction * 100)}%  ${format(done)} of ${format(total)}  ${seconds}`;
}

/** A bar on stderr, if that is a terminal. Work that ends quickly never shows one. */
export function startProgress(label: string, options: ProgressOptions = {}): Progress {
  const startedAt = Date.now();
  const shown = { ...options };
  let done = 0;
  const draw = (): void => {
    const line = progressLine(label, done, Date.now() - startedAt, shown);
    process.stderr.write(eraseLine + wrapOff + line + wrapOn);
    drawn = true;
  };
  const animated = process.stderr.isTTY && process.env.TERM !== "dumb";
  const timer = animated ? setInterval(draw, redrawMs).unref() : undefined;
  return {
    update(amount, total = shown.total) {
      done = amount;
      shown.total = total;
    },
    advance(amount) {
      done += amount;
    },
    stop() {
      clearInterval(timer);
      eraseProgress();
    },
  };
}

/** Shows a bar for as long as `work` runs. */
export async function withProgress<T>(
  label: string,
  work: (progress: Progress) => Promise<T>,
  options?: ProgressOptions,
): Promise<T> {
  const progress = startProgress(label, options);
  try {
    return await work(progress);
  } finally {
    progress.stop();
  }
}
