import type { Config } from "../config/config.ts";
import type { Backends } from "../ports/backends.ts";
import { approvalsFollower } from "./approvals/follower.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { catalogFollower } from "./catalog/follower.ts";
import type { Follower } from "./follower.ts";
import { noticesFollower } from "./notices/follower.ts";
import { snapshotsFollower } from "./snapshots/follower.ts";
import type { Snapshots } from "./snapshots/snapshots.ts";
import { statsFollower } from "./stats/follower.ts";

export interface FollowerParts {
  backends: Backends;
  config: Config;
  catalog: Catalog;
  snapshots: Snapshots;
}

/**
 * Every follower of the log. Each sees the entry as those before it have changed it. To add one, implement `Follower`
 * in a folder of its own and name it here. Give its rows a version: read an earlier one as it was meant, and refuse a
 * later one with `unsupported_format`.
 */
export const createFollowers = (parts: FollowerParts): Follower[] => [
  snapshotsFollower(parts.snapshots, parts.config),
  catalogFollower(parts.catalog, parts.config, parts.backends.clock),
  approvalsFollower(parts.catalog),
  noticesFollower(parts.backends, parts.config),
  statsFollower(parts.backends),
];
