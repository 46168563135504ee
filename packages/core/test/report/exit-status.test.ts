import { exitStatusOf } from "@trajectory/core/session";
import { expect, test } from "vitest";

test.each([
  [{ exit_code: 3 }, 3],
  [{ status: "error", result: { exitCode: 4 } }, 4],
  [{ status: "success", result: "Wall time: 1\nProcess exited with code 0\nOutput:\nExit code 9" }, 0],
  [{ status: "error", result: "Exit code 2\nfailed" }, 2],
  [{ status: "error", result: "failed\n[exit code: 5]" }, 5],
  [{ status: "error", result: '{"output":"x","metadata":{"exit_code":1,"duration_seconds":0.1}}' }, 1],
  [{ status: "success", result: "Exit code 2\nis only what it printed" }, undefined],
  [{ status: "error", result: "failed\nExit code 2\n" }, undefined],
  [{ result: "Exit code 0" }, undefined],
])("the exit status of %j is %s", (data, status) => expect(exitStatusOf(data)).toBe(status));
