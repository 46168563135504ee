import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

/** Needs Python 3.9 or later: `python3`, or the program that PYTHON names. */
export default defineConfig({
  test: { ...base.test, include: ["test/python/**/*.test.ts"], exclude: [] },
});
