import { serviceCaller } from "../auth/caller.ts";
import { stringifyJson } from "../base/json/exact.ts";
import type { JsonObject } from "../base/json/value.ts";
import { trailId } from "../events/event.ts";
import type { Log } from "../log/log.ts";

export interface TrailEntry {
  /** Who did it. A scheduled job is `service`. */
  actor: string;
  /** Such as `key.created`. */
  name: string;
  /** Ids and counts. The trail is never purged, so nothing of a session's content belongs here. */
  details: JsonObject;
  /** An event id that makes recording the same thing again a duplicate. */
  id?: string;
}

export const serviceActor = serviceCaller.actor;

/** What people did to the service itself, as `custom` events in a log that is sealed like any session. */
export class Trail {
  constructor(private readonly log: Log) {}

  async record({ actor, name, details, id }: TrailEntry): Promise<void> {
    await this.log.append({
      sessionId: trailId,
      caller: { actor, role: "admin", projects: [] },
      owner: serviceActor,
      project: serviceActor,
      events: [{ id, type: "custom", dataJson: stringifyJson({ name, ...details }) }],
    });
  }
}
