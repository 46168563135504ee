import { pMapIterable } from "p-map";
import { errorFields, isKind, TrajectoryError } from "../base/errors.ts";
import { SealClient } from "../ledger/seal-job.ts";
import { type Delivery, taskAttemptsMax } from "../ports/tasks.ts";
import { manifestFile, manifestSignatureFile, manifestVersion } from "../proof/manifest.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { bundleRecipe } from "./bundle-recipe.ts";
import { doneCount, isDone, isOver, type Stage, type StageName, withDone } from "./export.ts";
import type { Attempt, Recipe, Written } from "./recipe.ts";
import { ExportRegistry } from "./registry.ts";
import { tableRecipe } from "./table-recipe.ts";
import { type ExportIndex, Workspace } from "./workspace.ts";

const recipeFor = ({ started }: Attempt): Recipe =>
  started.format === "bundle" ? bundleRecipe : tableRecipe;

const isComplete = (stage: Stage | undefined): stage is Stage =>
  stage !== undefined && doneCount(stage) === stage.total;

function resultsOf<T>({ workspace }: Attempt, stage: Stage): AsyncIterable<T> {
  return pMapIterable(
    Array(stage.total).keys(),
    (step) => workspace.load<T>(Workspace.stepName(stage, step, "result")),
    { concurrency: 8 },
  );
}

/**
 * Runs team exports as two fan-outs over the worker's queue. However large the export, a chain of messages
 * is plan, part, plan, file, sign: far from the 16 hops at which Lambda takes it for a loop.
 */
export class ExportStages {
  readonly #registry: ExportRegistry;

  constructor(private readonly runtime: Runtime) {
    this.#registry = new ExportRegistry(runtime);
  }

  /** Plans the next stage, or finishes. It sends the steps that are not done, so running it again repairs a lost message. */
  advance(id: string, delivery: Delivery): Promise<void> {
    return this.#attempt(id, delivery, async (attempt) => {
      const recipe = recipeFor(attempt);
      const reading =
        attempt.started.stages.reading ?? (await this.#plan(attempt, "reading", recipe.planParts(attempt)));
      if (!isComplete(reading)) return this.#send(id, reading);
      const writing =
        attempt.started.stages.writing ??
        (await this.#plan(attempt, "writing", await recipe.planFiles(attempt, resultsOf(attempt, reading))));
      return isComplete(writing) ? this.#finish(attempt, writing) : this.#send(id, writing);
    });
  }

  step(id: string, name: StageName, step: number, delivery: Delivery): Promise<void> {
    return this.#attempt(id, delivery, async (attempt) => {
      const { workspace, started } = attempt;
      const stage = started.stages[name] as Stage;
      if (!isDone(stage, step)) {
        const input = await workspace.load(Workspace.stepName(stage, step, "input"));
        const result = await recipeFor(attempt)[name === "reading" ? "read" : "write"](attempt, input);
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
    await workspace.save("index", { files, holds } satisfies ExportIndex);
    await this.#registry.change(id, () => ({ status: "succeeded", counts }));
  }

  /** A fault that may pass is thrown, for the queue to deliver the task again. Any other, or the last, fails the export. */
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
      // It then goes to the dead letters.
      if (mayPass) throw error;
    }
  }
}
