/** Users' regular expressions and globs, matched in linear time. */

export { globProblem, globSource } from "./glob.ts";
export { leavesFolder, normalPath, pathMatcher, placedGlobs, placedPaths } from "./paths.ts";
export { regexMatcher, regexProblem } from "./regex.ts";
