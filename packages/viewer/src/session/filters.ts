import { type EventType, eventTypes } from "@trajectory/core/events";

/** What the URL says of how a session is shown. */
export interface Filters {
  search: string;
  hiddenTypes: EventType[];
  hideRestored: boolean;
  hideInherited: boolean;
  bookkeeping: boolean;
}

export function filtersOf(query: URLSearchParams): Filters {
  const hidden = query.get("hide")?.split(",") ?? [];
  return {
    search: query.get("q") ?? "",
    hiddenTypes: eventTypes.filter((type) => hidden.includes(type)),
    hideRestored: hidden.includes("restored-away"),
    hideInherited: hidden.includes("inherited"),
    bookkeeping: query.has("bookkeeping"),
  };
}

/** The value of `hide` in the URL. */
export function hiddenOf({ hiddenTypes, hideRestored, hideInherited }: Filters): string[] {
  return [
    ...hiddenTypes,
    ...(hideRestored ? ["restored-away"] : []),
    ...(hideInherited ? ["inherited"] : []),
  ];
}
