import { join } from "node:path";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: join(import.meta.dirname, "../.."),
    // These files do not end in .test.ts, so that no other suite can pick them up and run them unisolated.
    include: ["test/agents/*.agent.ts"],
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    expect: { poll: { timeout: 60_000 } },
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
