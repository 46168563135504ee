import { formatCount, TrajectoryError, visible } from "@trajectory/core";
import { splitOverflow } from "@trajectory/core/events";
import { createRedactor } from "@trajectory/core/redaction";
import { type ApprovalRequest, approvalEvent, type Verdict } from "../approvals.ts";
import type { Placement } from "../batches.ts";
import { encodeEvent, newEventId } from "../encode.ts";
import { SessionHandle } from "../session.ts";
import type { EventInput } from "../shapes.ts";
import type { Transport } from "../transport.ts";
import { timerMs, type WaitOptions } from "../waiting.ts";
import { Backlog } from "./backlog.ts";
import { type ExitHandler, unwatchExit, watchExit } from "./exit.ts";
import { deliverLeftovers } from "./leftovers.ts";
import { asFailure, Sender } from "./sender.ts";
import { type Leftover, Spool } from "./spool.ts";

export const lingerMsDefault = 200;
const memoryBytesDefault = 64 * 1024 * 1024;
const flushSecondsDefault = 30;
const exitSecondsDefault = 5;

export interface RecorderOptions extends Placement {
  /** A folder in which events wait on disk, so that a crash loses none. The next recorder there sends them. */
  spoolDir?: string;
  /** Hears of every refused event, outage and loss. By default it prints a line on stderr. */
  onError?: (error: TrajectoryError) => void;
  /** How long events are gathered before they are sent. */
  lingerMs?: number;
  /** How much may wait in memory. Past it, new events are dropped, and the log says how many. */
  memoryBytesMax?: number;
  /** Seconds for which a process that is ending goes on trying to deliver. */
  exitWait?: number;
}

const redact = (json: string): { json: string } => createRedactor()(json);

/**
 * Records one session from inside an agent. `record` never waits for the network and never throws.
 *
 * It sets no signal handlers: call `process.exit()` from yours, and what waits is sent for `exitWait`. With a spool, it
 * sends its own session's leftovers before anything new, and other sessions' if their process is dead or, from another
 * machine or container, if they are ten minutes old.
 */
export class Recorder {
  readonly #transport: Transport;
  readonly #options: RecorderOptions;
  readonly #backlog: Backlog;
  readonly #sender: Sender;
  readonly #onExit: ExitHandler = {
    beforeExit: () => void this.#flushBeforeExit(),
    unsent: () => {
      this.#noteGap();
      const { quietUntil } = this.#sender;
      return { transport: this.#transport, backlog: this.#backlog, seconds: this.#exitWait, quietUntil };
    },
    afterExitDelivery: (fault) => {
      if (fault) this.#report(asFailure(fault, "Cannot send events at exit"));
      this.#giveUp();
    },
  };
  /** Spool files of other sessions that are still to be sent. */
  #leftovers: Leftover[] = [];
  #sendingLeftovers: Promise<void> | undefined;
  #dropped = 0;

  constructor(
    transport: Transport,
    readonly sessionId: string,
    options: RecorderOptions,
  ) {
    this.#transport = transport;
    this.#options = options;
    const { project, owner, spoolDir, memoryBytesMax = memoryBytesDefault } = options;
    const destination = { sessionId, project, owner };
    const spool = spoolDir ? new Spool(spoolDir, transport.baseUrl, destination, this.#report) : undefined;
    const report = this.#report;
    this.#backlog = new Backlog(destination, spool, memoryBytesMax, report);
    this.#sender = new Sender(transport, this.#backlog, options.lingerMs ?? lingerMsDefault, {
      report,
      onDelivered: () => this.#afterDelivery(),
    });
    if (spool) this.#guard("Cannot read the spool", () => this.#adoptLeftovers(spool));
  }

  /** Queues an event and returns its id, for `toolCallId` and the like. With a spool it is on disk by then. */
  record(event: EventInput): string {
    let id = newEventId();
    this.#guard("An event was not recorded", () => {
      id = event.id ?? id;
      if (this.#sender.signal.aborted)
        throw new TrajectoryError("invalid", "recorder_closed", "The recorder is closed.");
      if (this.#dropped > 0 || !this.#push(event, id)) this.#drop(id);
    });
    return id;
  }

  /** Whether the server answered for everything recorded so far within `wait` seconds. It never rejects. */
  async flush({ wait = flushSecondsDefault }: { wait?: number } = {}): Promise<boolean> {
    this.#noteGap();
    return this.#sender.flush(wait);
  }

  /** Flushes, finishes with what other processes left in the spool, and stops. */
  async close({ wait = flushSecondsDefault }: { wait?: number } = {}): Promise<boolean> {
    const deadline = setTimeout(() => this.#sender.stop(), timerMs(wait));
    this.#noteGap();
    const delivered = await this.#sender.finalFlush(wait);
    await this.#sendingLeftovers;
    clearTimeout(deadline);
    this.#sender.stop();
    this.#guard("Cannot close the spool", () => this.#backlog.closeTail());
    this.#giveUp();
    return delivered;
  }

  /** Asks, in its place among the recorded events, and waits for a verified decision. Unlike `record`, it can fail. */
  async requestApproval(request: ApprovalRequest, options: WaitOptions = {}): Promise<Verdict> {
    const { wait = Number.POSITIVE_INFINITY, signal } = options;
    const endsAt = Date.now() + wait * 1000;
    const id = this.record(approvalEvent(request));
    if (!(await this.#sender.flush(wait, signal))) {
      signal?.throwIfAborted();
      throw new TrajectoryError(
        "unavailable",
        "undelivered",
        `The request ${id} has not reached the server.`,
      );
    }
    const session = new SessionHandle(this.#transport, this.sessionId);
    return session.waitForDecision(id, { wait: Math.max(0, endsAt - Date.now()) / 1000, signal });
  }

  #push(event: EventInput, id: string, { force = false } = {}): boolean {
    // The id is written first, so that `eventIdOf` finds it without parsing the line.
    const fields = Object.assign({ id }, event, { id, timestamp: event.timestamp ?? Date.now() });
    if (!this.#backlog.push(splitOverflow(encodeEvent(fields), redact), force)) return false;
    this.#wake();
    return true;
  }

  #wake(delayMs?: number): void {
    watchExit(this.#onExit);
    this.#sender.schedule(delayMs);
  }

  /** Dropping goes on until there is room again, so that the log has one gap and not many. */
  #drop(eventId: string): void {
    if (this.#dropped++ > 0) return;
    const message = "The recorder's memory is full, so new events are dropped. Give it a spoolDir.";
    this.#report(new TrajectoryError("overloaded", "events_dropped", message, { eventId }));
    if (this.#backlog.chunks.length === 0) this.#noteGap();
  }

  /** Says in the log itself that events are missing here. */
  #noteGap(): void {
    const count = this.#dropped;
    if (count === 0) return;
    this.#dropped = 0;
    const message = `The recorder's memory was full. Events dropped here: ${formatCount(count)}.`;
    const note = { type: "error.occurred", data: { code: "events_dropped", message, count } } as const;
    this.#push(note, newEventId(), { force: true });
  }

  /** Queues this session's leftover files before any new event, and sends other sessions' files separately. */
  #adoptLeftovers(spool: Spool): void {
    for (const file of spool.leftovers()) {
      (file.sessionTag === spool.sessionTag ? this.#backlog.chunks : this.#leftovers).push(file);
    }
    if (this.#backlog.chunks.length > 0) this.#wake(0);
    this.#sendLeftovers();
  }

  #sendLeftovers(): void {
    const files = this.#leftovers.splice(0);
    if (files.length === 0) return;
    this.#sendingLeftovers = deliverLeftovers(this.#transport, files, this.#report, this.#sender.signal).then(
      (done) => {
        if (!done) this.#leftovers = files;
      },
    );
  }

  #afterDelivery(): void {
    this.#noteGap();
    this.#sendLeftovers();
    if (this.#backlog.chunks.length === 0) unwatchExit(this.#onExit);
  }

  async #flushBeforeExit(): Promise<void> {
    this.#noteGap();
    if (!(await this.#sender.finalFlush(this.#exitWait))) this.#giveUp();
  }

  get #exitWait(): number {
    return this.#options.exitWait ?? exitSecondsDefault;
  }

  #giveUp(): void {
    unwatchExit(this.#onExit);
    if (this.#backlog.chunks.length === 0) return;
    const { spoolDir } = this.#options;
    const lost = this.#backlog.holdsMemory ? " Those that could not be written there are lost." : "";
    const fate = spoolDir
      ? `Those in ${spoolDir} go with the next recorder there.${lost}`
      : "They are lost. A spoolDir would keep them.";
    const message = `Some events of session ${this.sessionId} were not delivered. ${fate}`;
    this.#report(new TrajectoryError("unavailable", "undelivered", message));
  }

  #guard(consequence: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#report(asFailure(error, consequence));
    }
  }

  readonly #report = (error: TrajectoryError): void => {
    const { onError = printWarning } = this.#options;
    // A handler that throws or rejects must not reach the agent either.
    (async () => onError(error))().catch(() => undefined);
  };
}

function printWarning(error: TrajectoryError): void {
  console.warn(visible(`trajectory: ${error.message}`));
}
