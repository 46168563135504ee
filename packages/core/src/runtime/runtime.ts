import { AccessLog } from "../access/access-log.ts";
import { Keys } from "../access/keys.ts";
import { Trail } from "../access/trail.ts";
import type { Config } from "../config/config.ts";
import { Catalog } from "../derived/catalog/catalog.ts";
import { Projector } from "../derived/projector.ts";
import { Snapshots } from "../derived/snapshots/snapshots.ts";
import { Jobs } from "../jobs/jobs.ts";
import { Committer } from "../log/committer.ts";
import { IdChunks } from "../log/id-chunks.ts";
import { SessionIndexes } from "../log/indexes.ts";
import { Layout } from "../log/layout.ts";
import { Log } from "../log/log.ts";
import { PackReader } from "../log/pack-reader.ts";
import { Pager } from "../log/pager.ts";
import { LogReader } from "../log/reader.ts";
import { Segments } from "../log/segments.ts";
import type { Backends } from "../ports/backends.ts";
import { createRedactor } from "../redaction/redactor.ts";

/** The engine as one process has it, caches included. Making one calls no storage. */
export interface Runtime {
  backends: Backends;
  config: Config;
  log: Log;
  pager: Pager;
  committer: Committer;
  layout: Layout;
  packs: PackReader;
  segments: Segments;
  snapshots: Snapshots;
  catalog: Catalog;
  projector: Projector;
  trail: Trail;
  accessLog: AccessLog;
  keys: Keys;
  jobs: Jobs;
}

export function createRuntime(backends: Backends, config: Config): Runtime {
  const layout = new Layout({ base: config.storage.base_path, archive: config.storage.archive.path });
  const catalog = new Catalog(backends);
  const packs = new PackReader(backends.data);
  const segments = new Segments(backends, layout);
  const reader = new LogReader(backends.commits, packs, segments);
  const snapshots = new Snapshots(backends.data, layout, (id) => catalog.get(id));
  const chunks = new IdChunks(backends.data, layout, reader);
  const indexes = new SessionIndexes(reader, snapshots, chunks);
  const committer = new Committer(backends, layout);
  const projector = new Projector({ backends, config, reader, snapshots, chunks, catalog });
  const log = new Log({
    backends,
    reader,
    indexes,
    committer,
    catalog,
    onCommit: (commit, records) => projector.onCommit(commit, records),
    redact: createRedactor(config.redaction),
  });
  const trail = new Trail(log);
  const keys = new Keys(backends, trail);
  return {
    backends,
    config,
    log,
    pager: new Pager(log, backends.clock),
    committer,
    layout,
    packs,
    segments,
    snapshots,
    catalog,
    projector,
    trail,
    accessLog: new AccessLog(trail, backends, config.trail),
    keys,
    jobs: new Jobs(backends),
  };
}
