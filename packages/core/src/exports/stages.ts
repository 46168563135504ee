import { pMapIterable } from "p-map";
import { errorFields, isKind, TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { zipOf } from "../bundle/zip.ts";
import { SealClient } from "../ledger/seal-job.ts";
import { type Delivery, taskAttemptsMax } from "../ports/tasks.ts";
import { manifestFile, manifestSignatureFile, manifestVersion } from "../proof/manifest.ts";
import { bundleFormat } from "./bundle-format.ts";
import {
  doneCount,
  type ExportFile,
  isDone,
  isOver,
  type Stage,
  type StageName,
  withDone,
} from "./export.ts";
import type { Attempt, ExportRuntime, TeamExportFormat, Written } from "./export-format.ts";
import { ExportRegistry } from "./registry.ts";
import { tableFormat } from "./table-format.ts";
import { type ExportIndex, Workspace } from "./workspace.ts";

const formatOf = ({ started }: Attempt): TeamExportFormat =>
  started.format === "bundle" ? bundleFormat : tableFormat;

const isComplete = (stage: Stage | undefined): stage is Stage =>
  stage !== undefined && doneCount(stage) === stage.total;

function resultsOf<T>({ workspace }: Attempt, stage: Stage): AsyncIterable<T> {
  return pMapIterable(
    Array(stage.total).keys(),
    (step) => workspace.load<T>(Workspace.stepName(stage, step, "result")),
    { concurrency: 8 },
  );
}

async function storeZip(attempt: Attempt, files: ExportFile[]): Promise<ExportFile | undefined> {
  const { started, workspace } = attempt;
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  if (!formatOf(attempt).isAlsoZipped || bytes > limits.storedZipBytesMax) return undefined;
  const entries = files.map((file) => ({ path: file.path, content: workspace.loadChunks([file]) }));
  return workspace.storeFile(`${started.format}-${started.id}.zip`, zipOf(entries, started.createdAt));
}

/**
 * Runs a team export as two fan-outs over the worker's queue. However large the export, its longest chain of
 * messages has five (plan, read, plan, write, sign), far from the 16 at which Lambda suspects a loop and stops it.
 */
export class ExportStages {
  readonly #registry: ExportRegistry;

  constructor(private readonly runtime: ExportRuntime) {
    this.#registry = new ExportRegistry(runtime);
  }

  /** Plans the next stage, or finishes. It sends the steps that are not done, so running it again repairs a lost message. */
  advance(id: string, delivery: Delivery): Promise<void> {
    return this.#attempt(id, delivery, async (attempt) => {
      const format = formatOf(attempt);
      const reading =
        attempt.started.stages.reading ?? (await this.#plan(attempt, "reading", format.planShards(attempt)));
      if (!isComplete(reading)) return this.#send(id, reading);
      const writing =
        attempt.started.stages.writing ??
        (await this.#plan(attempt, "writing", await format.planFiles(attempt, resultsOf(attempt, reading))));
      return isComplete(writing) ? this.#finish(attempt, writing) : this.#send(id, writing);
    });
  }

  step(id: string, name: StageName, step: number, delivery: Delivery): Promise<void> {
    return this.#attempt(id, delivery, async (attempt) => {
      const { workspace, started } = attempt;
      const stage = started.stages[name] as Stage;
      if (!isDone(stage, step)) {
        const input = await workspace.load(Workspace.stepName(stage, step, "input"));
        const result = await formatOf(attempt)[name === "reading" ? "read" : "write"](attempt, input);
        await workspace.save(Workspace.stepName(stage, step, "result"), result);
      }
      const row = await this.#registry.change(id, ({ stages }) => ({
        stages: { ...stages, [name]: withDone(stages[name] as Stage, step) },
      }));
      if (isComplete(row?.stages[name]))
        await this.runtime.backends.queue.send("worker", [{ kind: "export.advance", id }]);
    });
  }

  async #plan(
    { started, workspace }: Attempt,
    name: StageName,
    inputs: AsyncIterable<unknown> | unknown[],
  ): Promise<Stage | undefined> {
    const stage: Stage = { name, token: workspace.token, total: 0, done: "0" };
    for await (const input of inputs)
      await workspace.save(Workspace.stepName(stage, stage.total++, "input"), input);
    const row = await this.#registry.change(started.id, ({ stages }) =>
      stages[name] ? undefined : { status: "running", stages: { ...stages, [name]: stage } },
    );
    return row?.stages[name];
  }

  async #send(id: string, stage: Stage | undefined): Promise<void> {
    const steps = stage ? [...Array(stage.total).keys()].filter((step) => !isDone(stage, step)) : [];
    await this.runtime.backends.queue.send(
      "worker",
      steps.map((step) => ({ kind: "export.step", id, stage: stage?.name, step })),
    );
  }

  async #finish(attempt: Attempt, writing: Stage): Promise<void> {
    const { started, workspace, deadline } = attempt;
    const written: Written[] = [];
    for await (const result of resultsOf<Written>(attempt, writing)) written.push(result);
    const files = written.flatMap((result) => result.files);
    const { counts, holds = [], manifest } = written[0] as Written;
    const { id, format, filter, actor, createdAt } = started;
    const listed = files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 }));
    const text = JSON.stringify(
      { version: manifestVersion, id, format, filter, actor, createdAt, ...manifest, counts, files: listed },
      null,
      2,
    );
    const bytes = Buffer.from(`${text}\n`);
    const signature = await new SealClient(this.runtime.jobs, actor, deadline).signManifest(bytes);
    files.push(
      await workspace.storeFile(manifestSignatureFile, [Buffer.from(signature)]),
      await workspace.storeFile(manifestFile, [bytes]),
    );
    const zip = await storeZip(attempt, files);
    await workspace.save("index", { files, zip, holds } satisfies ExportIndex);
    await this.#registry.change(id, () => ({ status: "succeeded", counts }));
  }

  /**
   * Runs one task. A transient fault is thrown, so that the queue delivers the task again. Any other fault, or one
   * on the last delivery, fails the export.
   */
  async #attempt(
    id: string,
    { attempt, deadline }: Delivery,
    work: (attempt: Attempt) => Promise<void>,
  ): Promise<void> {
    const { runtime } = this;
    try {
      const started = await this.#registry.get(id);
      if (started && !isOver(started))
        await work({ runtime, started, deadline, workspace: new Workspace(runtime.backends, id) });
    } catch (error) {
      const mayPass = !(error instanceof TrajectoryError) || isKind(error, "unavailable", "overloaded");
      if (mayPass && attempt < taskAttemptsMax) throw error;
      const { kind, code, message } =
        error instanceof TrajectoryError
          ? error
          : new TrajectoryError(
              "failed",
              "internal_error",
              "The export met an unexpected error. See the worker's log.",
            );
      const row = await this.#registry.change(id, () => ({
        status: "failed",
        failure: { kind, code, message },
      }));
      if (row?.failure?.code !== code || kind === "invalid") return;
      runtime.backends.telemetry.alarm(kind === "corrupt" ? "chain_broken" : "job_failed", {
        job: "export",
        exportId: id,
        ...errorFields(error),
      });
      // Throwing on the last delivery sends the task to the dead-letter queue.
      if (mayPass) throw error;
    }
  }
}
