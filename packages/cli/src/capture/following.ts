import { join } from "node:path";
import { digest } from "@trajectory/importers";
import type { Placement } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { connect, serverUrl } from "../connection.ts";
import { stateFolder } from "../state-folder.ts";
import { Cursors } from "./cursors.ts";
import type { FollowerOptions } from "./follower.ts";
import { includedFolder } from "./included.ts";

export interface FollowFlags extends Placement {
  include?: string[];
}

/**
 * The folder for the state of one way of following. Each server, key and set of flags has its own, so
 * that what one project's hook left unsent is never sent under another's key.
 */
export function followingFolder({ include, project, owner }: FollowFlags, command: Command): string {
  const scope = [
    serverUrl(command),
    process.env.TRAJECTORY_KEY,
    include?.map(includedFolder).sort(),
    project,
    owner,
  ];
  return join(stateFolder(), digest(scope));
}

export function followerOptions(flags: FollowFlags, command: Command): Omit<FollowerOptions, "onProblem"> {
  return {
    // A follower tries a failed file again at its next scan or hook, so one retry is enough here.
    destination: { client: connect(command, { retries: 1 }), project: flags.project, owner: flags.owner },
    cursors: new Cursors(join(followingFolder(flags, command), "cursors")),
    include: flags.include?.map(includedFolder),
  };
}
