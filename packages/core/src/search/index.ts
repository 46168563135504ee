/** Searches all the sessions that a caller may read. */

export { SearchCursors } from "./cursors.ts";
export { callOutcomes, type Hit, type SearchQuery } from "./query.ts";
export { type SearchPage, searchTeam } from "./team-search.ts";
