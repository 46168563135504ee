import { limits } from "../../base/limits.ts";
import type { Config } from "../../config/config.ts";
import type { LogRecord } from "../../events/record.ts";
import type { Backends } from "../../ports/backends.ts";
import type { Follower, Pass, Slice } from "../follower.ts";
import { NoticeCollector } from "./collector.ts";
import type { Announcement } from "./notice.ts";

/**
 * Tells the notify function of the events that the config's webhooks ask for. What a person may be waiting on is
 * queued by the append itself. The projection queues that again, in case the append could not, and all the rest.
 */
export function noticesFollower(
  { queue, clock, random }: Pick<Backends, "queue" | "clock" | "random">,
  config: Config,
): Follower {
  const topics = new Set(config.webhooks.flatMap(({ on }) => on));
  const urgent = new Set([...topics].filter((topic) => topic !== "error.occurred"));
  const watchesCalls = topics.has("rule.matched") && config.rules.length > 0;

  async function announce(sessionId: string, collector: NoticeCollector): Promise<void> {
    const found = collector.finish();
    if (found.notices.length === 0) return;
    const token = random.bytes(8).toString("hex");
    const task: Announcement = { kind: "webhook.announce", sessionId, token, ...found };
    await queue.send("notify", [task]);
  }

  function pass(slice: Slice): Pass {
    if (topics.size === 0) return {};
    const { sessionId } = slice.head;
    const { followedSeq = 0 } = slice.entry;
    const collector = new NoticeCollector(topics);
    const oldest = clock.now() - limits.webhookLagMsMax;
    let finder: Promise<(record: LogRecord) => Promise<void>> | undefined;
    return {
      add(record) {
        const { header } = record;
        // Neither what a rebuild reads again nor what a fork inherited is news.
        if (header.seq <= followedSeq || header.sessionId !== sessionId || header.receivedAt < oldest) return;
        collector.add(record);
        if (!watchesCalls) return;
        // The api function has this follower too, and should start without the library for patterns.
        finder ??= import("./matches.ts").then(({ matchFinder }) => matchFinder(config, slice, collector));
        return finder.then((find) => find(record));
      },
      store: () => announce(sessionId, collector),
    };
  }

  return {
    follow: pass,
    rebuild: pass,
    async onCommit({ sessionId }, records) {
      if (urgent.size === 0) return;
      const collector = new NoticeCollector(urgent);
      for (const record of records) collector.add(record);
      await announce(sessionId, collector);
    },
  };
}
