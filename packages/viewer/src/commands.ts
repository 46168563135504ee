/** Commands that the page offers for pasting into a terminal. */
import { shellWord } from "@trajectory/core";

/** The page's own address: the server's URL, and where an identity provider sends people back to. */
export function pageUrl(): string {
  return new URL(".", location.href).href;
}

export function serverUrl(): string {
  return pageUrl().replace(/\/$/, "");
}

/**
 * `npx` finds the command in a checkout, in a project that has the package, and after a global install. Anywhere else,
 * `--no` keeps it from installing the package named `trajectory`, which is not ours.
 */
export function trajectoryCommand(words: string): string {
  return `npx --no -- trajectory ${words} --url ${shellWord(serverUrl())}`;
}
