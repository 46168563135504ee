/** Commands that the page offers for pasting into a terminal. */
import { shellWord } from "@trajectory/core";

/** The page's own address: the server's URL, and where an identity provider sends people back to. */
export function pageUrl(): string {
  return new URL(".", location.href).href;
}

export function serverUrl(): string {
  return pageUrl().replace(/\/$/, "");
}

export function trajectoryCommand(words: string): string {
  return `trajectory ${words} --url ${shellWord(serverUrl())}`;
}
