import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages/*,functions,infra,examples,bench}/test/**/*.test.ts", "test/**/*.test.ts"],
    // These need programs that `npm ci` does not install; `.ci/run` runs them with configs of their own.
    exclude: ["test/browser/**", "test/python/**", "test/package/**", "**/node_modules/**"],
    globalSetup: ["test/support/build-first.ts"],
    env: { AWS_EC2_METADATA_DISABLED: "true", CDK_DISABLE_CLI_TELEMETRY: "true" },
    // A loaded machine must not fail a test that only waits.
    expect: { poll: { timeout: 30_000 } },
    testTimeout: 300_000,
    hookTimeout: 120_000,
  },
});
