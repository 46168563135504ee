/** Searches all the sessions that a caller may read. */

export { SearchCursors } from "./cursors.ts";
export type { Hit, SearchQuery } from "./query.ts";
export { type SearchPage, searchTeam } from "./team-search.ts";
