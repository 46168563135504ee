// The direction of imports, which `npm run lint` enforces. docs/architecture.md draws it.

/** Core's folders, lowest first. A folder may import only those before it. */
const coreFolders = [
  // Formats and pure rules.
  ...["base", "events", "redaction", "patterns", "auth", "sign-in", "config", "ports"],
  ...["proof", "session", "cost", "guard", "report", "render", "diff"],
  // The log, then what is derived from it.
  ...["log", "derived"],
  // Jobs, and what they need.
  ...[
    "access",
    "jobs",
    "runtime",
    "search",
    "webhooks",
    "ledger",
    "bundle",
    "exports",
    "lifecycle",
    "erasure",
  ],
];

/** The workspaces that each workspace may import. */
const workspaces = {
  "packages/core": [],
  "packages/aws": ["packages/core"],
  "packages/importers": ["packages/core"],
  "packages/sdk": ["packages/core"],
  "packages/viewer": ["packages/core"],
  functions: ["packages/core", "packages/aws", "packages/importers"],
  infra: ["packages/core", "packages/aws", "functions"],
  "packages/local": ["packages/core", "packages/aws", "functions"],
  "packages/cli": ["packages/core", "packages/aws", "packages/importers", "packages/sdk", "packages/local"],
};

const anyOf = (names) => `(${names.join("|")})`;
const core = "^packages/core/src/";

const rules = [
  { name: "no-circle-of-files", from: {}, to: { circular: true } },
  { name: "resolvable", from: {}, to: { couldNotResolve: true, pathNot: "^aws-lambda$" } },
  ...coreFolders.map((folder, index) => ({
    name: "core-imports-downwards",
    from: { path: `${core}${folder}/` },
    to: { path: core, pathNot: `${core}${anyOf(coreFolders.slice(0, index + 1))}/` },
  })),
  {
    name: "core-folder-has-a-layer",
    from: { path: core, pathNot: `${core}${anyOf(coreFolders)}/` },
    to: {},
  },
  {
    name: "no-circle-of-core-folders",
    scope: "folder",
    from: { path: core },
    to: { circular: true },
  },
  {
    // The browser runs the session model too.
    name: "session-model-is-pure",
    from: { path: `${core}session/` },
    to: { reachable: true, pathNot: `${core}(session|events|base)/` },
  },
  ...Object.entries(workspaces).map(([name, allowed]) => ({
    name: "workspace-imports-downwards",
    from: { path: `^${name}/src/` },
    // The root's package.json has the release's version.
    to: {
      pathNot: [`^${anyOf([name, ...allowed])}/src/`, "node_modules", "^package.json$"],
      dependencyTypesNot: ["core"],
    },
  })),
];

export default {
  forbidden: rules.map((rule) => ({ severity: "error", ...rule })),
  options: {
    // TypeScript 7 has no API to parse with. swc also reports imports of types.
    parser: "swc",
    doNotFollow: { path: "node_modules" },
    // It cannot parse the viewer's components. Biome holds those to the dependencies in the viewer's package.json.
    exclude: { path: "\\.tsx$" },
    skipAnalysisNotInRules: true,
    enhancedResolveOptions: {
      exportsFields: ["exports"],
      conditionNames: ["import", "node", "types", "default"],
      mainFields: ["module", "main", "types"],
    },
  },
};
