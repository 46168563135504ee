import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

type Options = NonNullable<TestProjectInlineConfiguration["test"]>;

/** The suites that `npm test` leaves out, by their folder under test/. Each has a script, such as `test:browser`. */
const otherSuites: Record<string, Options> = {
  // Needs Chromium. Each file starts a browser of its own.
  browser: { fileParallelism: false, expect: { poll: { timeout: 60_000 } } },
  // Needs Linux, and root or sudo to mount file systems.
  disk: {},
  // Downloads the package's dependencies.
  package: { testTimeout: 600_000, hookTimeout: 900_000 },
  // Needs Python 3.9 or later: `python3`, or the program that PYTHON names.
  python: {},
};

const suite = (name: string, options: Options): TestProjectInlineConfiguration => ({
  test: {
    name,
    env: { AWS_EC2_METADATA_DISABLED: "true", CDK_DISABLE_CLI_TELEMETRY: "true" },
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
    projects: [
      suite("main", {
        include: ["{packages/*,functions,infra,examples,bench}/test/**/*.test.ts", "test/**/*.test.ts"],
        exclude: ["**/node_modules/**", ...Object.keys(otherSuites).map((name) => `test/${name}/**`)],
      }),
      ...Object.entries(otherSuites).map(([name, options]) =>
        suite(name, { include: [`test/${name}/**/*.test.ts`], ...options }),
      ),
    ],
  },
});
