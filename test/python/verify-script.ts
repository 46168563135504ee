import { execFile } from "node:child_process";
import { join } from "node:path";
import type { VerifierKey } from "@trajectory/core/proof";

export const python = process.env.PYTHON ?? "python3";
const script = join(import.meta.dirname, "../../examples/verify.py");

export const runScript = (path: string, key: VerifierKey) =>
  new Promise<{ status: unknown; said: string }>((resolve) => {
    execFile(python, [script, path, String(key)], (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, said: stdout + stderr }),
    );
  });
