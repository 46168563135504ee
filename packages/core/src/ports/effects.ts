import { randomFillSync } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

export interface Clock {
  /** Wall-clock Unix milliseconds: a frozen function must see the time that has passed. */
  now(): number;
  sleep(ms: number): Promise<void>;
}

export interface Random {
  /** Cryptographically secure bytes. */
  bytes(count: number): Buffer;
  /** A number from 0 up to 1. It is not secure, so use it only for jitter and the like. */
  fraction(): number;
}

/** An Ed25519 key. */
export interface Signer {
  /** The 32 raw bytes. */
  publicKey(): Promise<Uint8Array>;
  /** Signs at most 4,096 bytes, which is all that KMS takes. */
  sign(message: Uint8Array): Promise<Uint8Array>;
}

/** Conditions that a person must look into. The stack has an alarm for them. */
export const alarmNames = ["log_modified", "chain_broken", "job_failed"] as const;

export type AlarmName = (typeof alarmNames)[number];

/** A log line may hold ids, counts and codes, but never an event's content, a search or a credential. */
export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;

export interface Telemetry {
  info(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  alarm(name: AlarmName, fields?: LogFields): void;
}

export const systemClock: Clock = { now: () => Date.now(), sleep: (ms) => sleep(ms) };

export const systemRandom: Random = {
  bytes: (count) => randomFillSync(Buffer.allocUnsafe(count)),
  fraction: () => Math.random(),
};
