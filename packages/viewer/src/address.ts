import { Store } from "./store.ts";

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Where the page is. It is all in the URL's fragment, so no search text reaches a server's access log. */
export interface Address {
  path: string[];
  query: URLSearchParams;
}

function readAddress(): Address {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query) };
}

export const address = new Store(readAddress());
addEventListener("hashchange", () => address.set(readAddress()));

/** `path?a=1`, without the members that have no value. */
export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

export function sessionLink(id: string, query?: Query, tab?: "report" | "compare"): string {
  return withQuery(`#/sessions/${encodeURIComponent(id)}${tab ? `/${tab}` : ""}`, query);
}

export function navigate(link: string): void {
  location.hash = link;
}

/** Changes filters or the selection, without an entry in the history for each keystroke. */
export function changeQuery(changes: Query): void {
  const { path, query } = readAddress();
  const link = withQuery(`#/${path.join("/")}`, { ...Object.fromEntries(query), ...changes });
  history.replaceState(null, "", link);
  address.set(readAddress());
}
