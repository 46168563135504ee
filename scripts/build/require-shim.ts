/** A banner for ES module bundles: the CommonJS libraries inside them call `require` for Node's own modules. */
export const requireShim =
  'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);';
