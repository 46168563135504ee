import { TrajectoryError } from "../base/errors.ts";
import { newTimedId } from "../base/ids.ts";
import { dayMs, limits } from "../base/limits.ts";
import { allRows, Documents } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { type AuditFormat, type ExportFilter, isOver, type TeamExport } from "./export.ts";

const partition = "exports";
const keyOf = (id: string): RowKey => ({ partition, sort: id });

export const exportIdPattern = /^exp_[0-9a-f]{24}$/;

/** S3 removes an expired object up to a few days late, and until then a purge must be able to find it. */
const rowOutlivesFilesMs = 7 * dayMs;

/** Starts team exports, and keeps their status in the control table. */
export class ExportRegistry {
  readonly #rows: Documents<TeamExport>;

  constructor(private readonly runtime: Pick<Runtime, "backends" | "config" | "trail">) {
    const { backends } = runtime;
    this.#rows = new Documents({
      ...backends,
      store: backends.control,
      place: ({ expiresAt }) => ({ expiresAt: expiresAt + rowOutlivesFilesMs }),
    });
  }

  async start(format: AuditFormat, filter: ExportFilter, actor: string): Promise<TeamExport> {
    const { backends, config, trail } = this.runtime;
    const { project, type, q } = filter;
    if (format === "bundle" && [project, filter.actor, type, q].some((value) => value !== undefined)) {
      throw new TrajectoryError(
        "invalid",
        "invalid_request",
        "A bundle proves that nothing was left out, so it takes no filter but its period.",
      );
    }
    const createdAt = backends.clock.now();
    // Ids sort by time, which is the order of the list.
    const id = newTimedId("exp", createdAt, backends.random);
    const expiresAt = createdAt + config.exports.keep_days * dayMs;
    const started: TeamExport = {
      id,
      format,
      filter,
      actor,
      status: "queued",
      createdAt,
      updatedAt: createdAt,
      expiresAt,
      stages: {},
    };
    await trail.record({
      actor,
      name: "export.started",
      details: { exportId: id, format, filter: { ...filter, q: q && "(text)" } },
    });
    await this.#rows.update(keyOf(id), (row) => (row ? undefined : started));
    // The first task is delayed, because exports and seals find sessions in the catalog, which lags behind the
    // log.
    await backends.queue.send("worker", [{ kind: "export.advance", id }], backends.catalogLagSeconds);
    return started;
  }

  async get(id: string): Promise<TeamExport | undefined> {
    const row = await this.#rows.get(keyOf(id));
    return row && this.#withStallCheck(row);
  }

  /** The newest first, expired ones included. */
  async *all(before?: string): AsyncGenerator<TeamExport> {
    for await (const { body } of allRows(this.runtime.backends.control, {
      partition,
      before,
      descending: true,
      limit: 100,
    })) {
      yield this.#withStallCheck(JSON.parse(body) as TeamExport);
    }
  }

  /** Changes an export that is still under way. */
  change(
    id: string,
    change: (row: TeamExport) => Partial<TeamExport> | undefined,
  ): Promise<TeamExport | undefined> {
    const updatedAt = this.runtime.backends.clock.now();
    return this.#rows.update(keyOf(id), (row) => {
      const changed = row && !isOver(row) ? change(row) : undefined;
      return row && changed && { ...row, updatedAt, ...changed };
    });
  }

  /** Marks an export as failed, even one that has succeeded. */
  async withdraw(id: string, message: string): Promise<void> {
    const failure = { kind: "gone", code: "export_withdrawn", message } as const;
    await this.#rows.update(keyOf(id), (row) =>
      row && row.status !== "failed" ? { ...row, status: "failed", failure } : undefined,
    );
  }

  /** Shows an export with no progress as failed. A task that is killed on every delivery cannot record that itself. */
  #withStallCheck(row: TeamExport): TeamExport {
    if (isOver(row) || this.runtime.backends.clock.now() - row.updatedAt < limits.exportStallMs) return row;
    const message =
      "The export stopped making progress. See the worker's log and its dead letters, then start it again.";
    return { ...row, status: "failed", failure: { kind: "failed", code: "export_stalled", message } };
  }
}
