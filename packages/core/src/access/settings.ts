import { hash } from "node:crypto";
import { errorFields } from "../base/errors.ts";
import type { Config } from "../config/config.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents, versioned } from "../ports/documents.ts";
import { serviceActor, type Trail } from "./trail.ts";

/** The settings that decide who gets in, what agents may do, and how long evidence is kept. None is secret. */
export function reviewedSettings({ auth, rules, retention, exports, ledger, trail }: Config) {
  return {
    signIn: auth.oidc,
    rules,
    retention: {
      minimumDays: retention.minimum_days,
      exportDays: exports.keep_days,
      checkpointLock: ledger.lock,
    },
    trail,
  };
}

export type ReviewedSettings = ReturnType<typeof reviewedSettings>;

/** What holds while the trail says nothing else. It is fixed, so that a release which changes a default records that. */
const initial: ReviewedSettings = {
  signIn: [],
  rules: [],
  retention: { minimumDays: 0, exportDays: 7, checkpointLock: { mode: "governance", days: 365 } },
  trail: { reads: false },
};

const sections = Object.keys(initial) as (keyof ReviewedSettings)[];

/** How many changes the trail has, and a digest of each section as the last one left it. */
interface Recorded {
  changes: number;
  digests: Record<string, string>;
}

const key = { partition: "settings", sort: "recorded" };

const digestOf = (value: unknown): string => hash("sha256", JSON.stringify(value)).slice(0, 32);

interface Parts {
  backends: Pick<Backends, "control" | "clock" | "random" | "telemetry">;
  config: Config;
  trail: Trail;
}

async function recordChange({ backends, config, trail }: Parts): Promise<void> {
  const format = versioned<Recorded>("The record of the settings", 1);
  const store = new Documents({ ...backends, store: backends.control, format });
  const settings = reviewedSettings(config);
  const digests = Object.fromEntries(sections.map((name) => [name, digestOf(settings[name])]));
  const last = await store.get(key);
  const changed = sections.filter(
    (name) => digests[name] !== (last?.digests[name] ?? digestOf(initial[name])),
  );
  if (changed.length === 0) return;

  const changes = (last?.changes ?? 0) + 1;
  const details = Object.fromEntries(changed.map((name) => [name, settings[name]]));
  // The trail comes first. Instances that start together, and a retry, make the same id and so one entry.
  const id = `settings.changed:${changes}:${digestOf(details)}`;
  await trail.record({ actor: serviceActor, name: "settings.changed", id, details });
  await store.update(key, (current) =>
    (current?.changes ?? 0) < changes ? { changes, digests } : undefined,
  );
}

/**
 * Makes the function that records in the trail how this process's settings differ from those last recorded. Once it
 * has succeeded it does nothing. A failure is only logged, because it must not stop agents from recording.
 */
export function settingsRecorder(parts: Parts): () => Promise<void> {
  let recording: Promise<void> | undefined;
  return () => {
    recording ??= recordChange(parts).catch((error: unknown) => {
      recording = undefined;
      parts.backends.telemetry.error("settings not recorded", errorFields(error));
    });
    return recording;
  };
}
