import { availableParallelism } from "node:os";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

type Options = NonNullable<TestProjectInlineConfiguration["test"]>;

/** The suites that need more than `npm ci` installs, by their folder under test/. Each has a script, such as `test:browser`. */
const otherSuites: Record<string, Options> = {
  // Needs Chromium. Each file starts a browser of its own.
  browser: { fileParallelism: false, expect: { poll: { timeout: 60_000 } } },
  // Needs Linux, and root or sudo to mount file systems.
  disk: {},
  // Downloads the package's dependencies.
  package: { testTimeout: 600_000, hookTimeout: 900_000 },
  // Needs Python 3.9 or later: `python3`, or the program that PYTHON names.
  python: {},
  // Needs the command of release 0.1.0, which `.ci/run released` builds. It has no script.
  released: {},
};

/** Files that replace a module or a global, and so cannot share their process with the next file. */
const isolatedFiles = [
  "packages/local/test/files.test.ts",
  "packages/viewer/test/credential.test.ts",
  "test/capture/copies.test.ts",
  "test/sdk/polling.test.ts",
  "test/webhooks/delivery.test.ts",
];

/**
 * `npm run test:slow`: files that kill a job at each of its storage calls, or that build a large team, a long history or
 * a whole deployment. They are kept apart so that `npm test` takes about three minutes on two cores.
 */
const slowFiles = [
  "test/capture/memory.test.ts",
  "test/exports/{faults,scheduled}.test.ts",
  "test/infra/{background-functions,construct,permissions,webhooks}.test.ts",
  "test/lifecycle/{backfill,crashes,derived,filtered-lists,keeping-up,rebuild,statistics}.test.ts",
  "test/proof/{bundle-gaps,clock,seal,storage-tampering}.test.ts",
  "test/server/serve.test.ts",
];

/** `npm run test:command`: files that start the built command, or a program that uses the SDK, for almost every test. */
const commandFiles = [
  "test/access/login.test.ts",
  "test/capture/{following,refusals}.test.ts",
  "test/cli/*.test.ts",
  "test/exports/command.test.ts",
  "test/proof/{audit-export,erasure,newer-format,pull}.test.ts",
  "test/sdk/{recorder-process,smoke}.test.ts",
];

const env = { AWS_EC2_METADATA_DISABLED: "true", CDK_DISABLE_CLI_TELEMETRY: "true" };

const sharedProcess: Options = {
  // Loading the product again for each file would take longer than most files' tests.
  isolate: false,
  // Tests speak only plain HTTP, and reading these certificates is a third of each command's start.
  env: { ...env, NODE_EXTRA_CA_CERTS: "" },
};

const suite = (name: string, options: Options): TestProjectInlineConfiguration => ({
  test: {
    name,
    env,
    // A loaded machine must not fail a test that only waits.
    expect: { poll: { timeout: 30_000 } },
    testTimeout: 300_000,
    hookTimeout: 120_000,
    ...options,
  },
});

export default defineConfig({
  test: {
    globalSetup: ["test/support/build-first.ts"],
    // The default would leave one of two cores idle, and many tests wait for a timer or another process.
    maxWorkers: availableParallelism() + 1,
    projects: [
      suite("main-isolated", { include: isolatedFiles }),
      suite("slow", { ...sharedProcess, include: slowFiles }),
      suite("command", { ...sharedProcess, include: commandFiles }),
      suite("main", {
        ...sharedProcess,
        include: ["{packages/*,functions,infra,examples,bench}/test/**/*.test.ts", "test/**/*.test.ts"],
        exclude: [
          "**/node_modules/**",
          ...isolatedFiles,
          ...slowFiles,
          ...commandFiles,
          ...Object.keys(otherSuites).map((name) => `test/${name}/**`),
        ],
      }),
      ...Object.entries(otherSuites).map(([name, options]) =>
        suite(name, { include: [`test/${name}/**/*.test.ts`], ...options }),
      ),
    ],
  },
});
