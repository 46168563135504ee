import { defineConfig } from "vitest/config";

// These download the package's dependencies, so `npm test` leaves them out.
export default defineConfig({
  test: { include: ["test/package/*.test.ts"], testTimeout: 600_000, hookTimeout: 900_000 },
});
