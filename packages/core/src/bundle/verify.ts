import { isKind, messageOf } from "../base/errors.ts";
import { plural } from "../base/units.ts";
import { ChainCheck, countSealed, Damage, type Outcome, rangeOf } from "../proof/chain-check.ts";
import { checkListedFiles } from "../proof/export.ts";
import { type Folder, readWhole } from "../proof/folder.ts";
import type { History } from "../proof/histories.ts";
import { parseLeaf, type SealLeaf } from "../proof/leaf.ts";
import { placeOf } from "../proof/lines.ts";
import { type Manifest, manifestFile, type Unsealable } from "../proof/manifest.ts";
import type { VerifierKey } from "../proof/note.ts";
import { StubCheck } from "../proof/stub-check.ts";
import { isoTime, type Verdict } from "../proof/verdict.ts";
import { coverSheet, coverVersion } from "./cover-sheet.ts";
import { bundleFiles } from "./layout.ts";
import { type RecordFile, recordFileLines, recordFiles } from "./records.ts";
import {
  isWithin,
  type ProvenLeaves,
  reachesPastPeriod,
  type SealedPeriod,
  textLines,
  verifyLeaves,
} from "./verify-leaves.ts";

export interface ProvenBundle {
  sessions: ReadonlyMap<string, History>;
  /** The cover sheet, as derived from what was checked. */
  cover: string;
}

/** Checks that a bundle holds every event that was sealed in its period, and nothing else. Undefined if it fails. */
export async function verifyBundle(
  verdict: Verdict,
  folder: Folder,
  manifest: Manifest,
  key: VerifierKey,
): Promise<ProvenBundle | undefined> {
  const period = manifest.sealed;
  if (!period)
    return void verdict.fail("unreadable", `${manifestFile} does not say which period was sealed.`);
  const checkpoint = await readWhole(verdict, folder, bundleFiles.checkpoint);
  const tree = checkpoint && verdict.trust(checkpoint.toString(), key);
  if (!tree) return undefined;
  const proven = await verifyLeaves(verdict, folder, period, tree).catch((error: unknown) => {
    if (!isKind(error, "corrupt")) throw error;
    return void verdict.fail("unreadable", error.message);
  });
  if (!proven) return undefined;
  verdict.sessions = proven.histories.sessions.size;
  await new RecordsCheck(verdict, folder, proven).run(period);
  if (manifest.unsealable) reportUnsealable(verdict, manifest.unsealable);

  // Check the files' hashes last: a problem found against the ledger names the events, and a hash only the file.
  await checkListedFiles(verdict, folder, manifest);
  if (!verdict.ok) return undefined;
  const { sessions } = proven.histories;
  const cover = coverSheet({ manifest, sealed: period, sessions, found: verdict });
  const since = period.from > 0 ? `from ${isoTime(period.from)}` : "from the ledger's start";
  const gone = [
    verdict.purgeCount > 0 && "the purged sessions",
    verdict.erasedEvents > 0 && "the erased events",
  ].filter(Boolean);
  const except = gone.length > 0 ? `, but for ${gone.join(" and ")}` : "";
  verdict.prove(
    `The bundle holds every event sealed ${since} until ${isoTime(period.to)}, unchanged${except}.`,
  );
  await checkCover(verdict, folder, manifest, cover);
  verdict.notProven.push(
    "Anything about events that were sealed at other times, or that never reached the service.",
  );
  if (reachesPastPeriod(manifest.filter, period))
    verdict.notProven.push(
      "That the ledger's dates are right. The bundle reaches past its period, to leaves that are dated far from when their events arrived: the service was off, or its clock was wrong.",
    );
  return verdict.ok ? { sessions, cover } : undefined;
}

/** The manifest's signature shows only that the service shipped this sheet, and not that the sheet is true. */
async function checkCover(
  verdict: Verdict,
  folder: Folder,
  manifest: Manifest,
  derived: string,
): Promise<void> {
  const path = bundleFiles.cover;
  if (!folder.paths.has(path)) return;
  if ((manifest.cover ?? coverVersion) > coverVersion)
    verdict.notProven.push(
      `What ${path} says. It is of a newer release, so read the one that --report derives.`,
    );
  else if ((await readWhole(verdict, folder, path))?.equals(Buffer.from(derived)))
    verdict.prove(`${path} is the sheet that the ledger and the manifest give.`);
  else verdict.fail("cover_changed", `${path} is not the sheet that the ledger and the manifest give.`);
}

function reportUnsealable(verdict: Verdict, { count, sessions }: Unsealable): void {
  const why =
    "could not be sealed, since the service found damage. The bundle lacks what came after the last seal.";
  for (const sessionId of sessions)
    verdict.fail("session_unsealable", `Session ${sessionId} ${why}`, { sessionId });
  if (count > sessions.length)
    verdict.fail("session_unsealable", `${plural(count - sessions.length, "further session")} ${why}`);
}

/**
 * Checks the record files against the proven leaves. It holds one file's leaves at a time, and an entry for each
 * session.
 */
class RecordsCheck {
  readonly #findings = new Map<string, { damage: Damage; stubs: StubCheck }>();
  /** The first and last leaf that should have records, and the first and last that has any. */
  readonly #wanted: SealLeaf[] = [];
  readonly #found: SealLeaf[] = [];

  constructor(
    private readonly verdict: Verdict,
    private readonly folder: Folder,
    private readonly proven: ProvenLeaves,
  ) {}

  async run(period: SealedPeriod): Promise<void> {
    const files = recordFiles(this.folder).reverse();
    let leaves: SealLeaf[] = [];
    let index = this.proven.start;
    for await (const text of textLines(this.folder, bundleFiles.leaves)) {
      const leaf = parseLeaf(text);
      if (leaf?.type === "seal" && isWithin(leaf, period)) leaves.push(leaf);
      if (++index < (files.at(-1)?.end ?? Number.POSITIVE_INFINITY)) continue;
      await this.#checkFile(leaves, files.pop());
      leaves = [];
    }
    do await this.#checkFile(leaves.splice(0), files.pop());
    while (files.length > 0);
    this.#report();
  }

  async #checkFile(leaves: SealLeaf[], file: RecordFile | undefined): Promise<void> {
    const bySession = new Map<string, SealLeaf[]>();
    for (const leaf of leaves) {
      if (!bySession.has(leaf.sessionId)) bySession.set(leaf.sessionId, []);
      bySession.get(leaf.sessionId)?.push(leaf);
    }
    const checks = new Map<string, ChainCheck<SealLeaf>>();
    const checkOf = (sessionId: string): ChainCheck<SealLeaf> => {
      let check = checks.get(sessionId);
      if (!check) {
        const { damage, stubs } = this.#findingsOf(sessionId);
        check = new ChainCheck(bySession.get(sessionId) ?? [], damage, stubs);
        checks.set(sessionId, check);
      }
      return check;
    };
    if (file) await this.#read(file, checkOf);

    const outcomes = new Map<SealLeaf, Outcome<SealLeaf>>();
    for (const sessionId of bySession.keys()) {
      for (const outcome of checkOf(sessionId).finish(this.#purged(sessionId)))
        outcomes.set(outcome.link, outcome);
    }
    for (const leaf of leaves) {
      const outcome = outcomes.get(leaf);
      if (outcome) countSealed(this.verdict, outcome);
      if (this.#purged(leaf.sessionId)) continue;
      for (const ends of outcome?.found ? [this.#wanted, this.#found] : [this.#wanted]) {
        ends[0] ??= leaf;
        ends[1] = leaf;
      }
    }
  }

  async #read(file: RecordFile, checkOf: (sessionId: string) => ChainCheck<SealLeaf>): Promise<void> {
    let strays = 0;
    try {
      for await (const lines of recordFileLines(this.folder, file)) {
        for (const line of lines) {
          const place = placeOf(line);
          if (place) checkOf(place.sessionId).add(line, place.seq);
          else strays++;
        }
      }
    } catch (error) {
      if (isKind(error, "unsupported")) throw error;
      this.verdict.fail("unreadable", `${file.path} cannot be read to its end: ${messageOf(error)}.`);
    }
    if (strays > 0)
      this.verdict.fail("unreadable", `${file.path} has lines that are not records: ${strays}.`);
  }

  #report(): void {
    const { verdict } = this;
    const [[firstWanted, lastWanted], [firstFound, lastFound]] = [this.#wanted, this.#found];
    if (firstWanted && firstFound && firstWanted.time < firstFound.time) {
      const message = `The start of the period is missing: events were sealed from ${isoTime(firstWanted.time)} on, but the bundle has none before those of ${isoTime(firstFound.time)}.`;
      verdict.fail("period_start_missing", message);
    }
    if (lastWanted && lastFound && lastWanted.time > lastFound.time) {
      const message = `The end of the period is missing: events were sealed until ${isoTime(lastWanted.time)}, but the bundle has none after those of ${isoTime(lastFound.time)}.`;
      verdict.fail("period_end_missing", message);
    }
    for (const [sessionId, { damage, stubs }] of this.#findings) {
      const history = this.proven.histories.sessions.get(sessionId);
      const extent = history ? rangeOf(history) : { first: 1, last: 0 };
      damage.report(verdict, sessionId, extent, "added, since no leaf of that file covers them");
      stubs.report(verdict);
    }
  }

  #findingsOf(sessionId: string): { damage: Damage; stubs: StubCheck } {
    const findings = this.#findings.get(sessionId) ?? {
      damage: new Damage(),
      stubs: new StubCheck(sessionId, this.proven.histories.sessions.get(sessionId)?.erasures ?? []),
    };
    this.#findings.set(sessionId, findings);
    return findings;
  }

  #purged(sessionId: string): boolean {
    return this.proven.histories.sessions.get(sessionId)?.purged === true;
  }
}
