import { TrajectoryError } from "@trajectory/core";
import { expect, it, onTestFinished, vi } from "vitest";
import { recordingTelemetry } from "../../../test/support/server.ts";
import { LocalStream } from "../src/stream.ts";

it("projects a session again if storage was unavailable, but not if the session is damaged", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const faults = { waiting: ["unavailable", "unavailable"], damaged: ["corrupt"] };
  const projected = [];
  const stream = new LocalStream(recordingTelemetry());
  stream.start(async (sessionId) => {
    projected.push(sessionId);
    const kind = faults[sessionId].shift();
    if (kind) throw new TrajectoryError(kind, kind, kind);
  }, []);
  stream.note("waiting");
  stream.note("damaged");
  await vi.advanceTimersByTimeAsync(60_000);
  expect(projected).toEqual(["waiting", "damaged", "waiting", "waiting"]);
});
