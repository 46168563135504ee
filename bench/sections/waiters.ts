import { pollDelayMs, secondMs } from "@trajectory/core";
import { Meter } from "../cost/meter.ts";
import { assumed, dollarsFor, monthMs, prices } from "../cost/prices.ts";
import { type Figure, rounded, type Section } from "../figures.ts";
import { Rig } from "../rig.ts";

const sessions = 50;
const waitingSessions = 5;
const eventsPerSession = 40;
const samples = 20;
/** Lambda gives one core for 1,769 MB of memory. */
const functionCores = (assumed.functionGigabytes * 1024) / 1769;

/** A request that a client repeats, on the clients' own schedule but never more often than `delayMsMin`. */
interface Poll {
  path: string;
  delayMsMin?: number;
}

function pollsInMonth({ delayMsMin = 0 }: Poll): number {
  let polls = 0;
  for (let quietMs = 0; quietMs < monthMs; quietMs += Math.max(delayMsMin, pollDelayMs(quietMs))) polls++;
  return polls;
}

// The viewer's requests and their pace. test/browser/polling.test.ts checks that an idle session's tab makes no others.
const approvals = "/v1/approvals?limit=50";
const approvalsBadge = { path: approvals, delayMsMin: 30 * secondMs };
const decisions = `type=tool.approval.resolved&view=active&limit=1000&after=${eventsPerSession + 2}`;
const waiters: Record<string, Poll[]> = {
  "an agent that waits for a decision": [{ path: `/v1/sessions/s0/events?${decisions}` }],
  "a tab on a session": [{ path: "/v1/sessions/s0" }, approvalsBadge],
  "a tab on the list of sessions": [
    { path: "/v1/sessions?sort=updated&limit=50", delayMsMin: 30 * secondMs },
    { path: "/v1/stats?from=30d", delayMsMin: 30 * secondMs },
    approvalsBadge,
  ],
  "a tab on the approvals": [{ path: approvals, delayMsMin: secondMs }],
};

/** The price of one poll, from the calls that it really makes. The clock moves between polls, so caches expire. */
async function priceOfPoll(
  rig: Rig,
  { path, delayMsMin = 0 }: Poll,
): Promise<{ dollars: number; calls: number }> {
  const meter = new Meter();
  const { api } = rig.coldFunction({ wrap: meter.wrap });
  await api.call("GET", path);
  meter.take();
  const cpuBefore = process.cpuUsage();
  for (let sample = 0; sample < samples; sample++) {
    rig.advanceClock(Math.max(delayMsMin, pollDelayMs(monthMs)));
    await api.call("GET", path);
  }
  // Processor time, the emulator's included, since `dollarsFor` adds the wait for storage by itself.
  const { user, system } = process.cpuUsage(cpuBefore);
  const ms = (user + system) / 1000 / functionCores;
  const usage = meter.take();
  return {
    dollars: dollarsFor({ usage, invocations: samples, ms }) / samples + prices.gatewayRequest,
    calls: (usage.dynamodbCalls + usage.s3Gets + usage.s3Puts) / samples,
  };
}

/** What a client costs that waits for a whole month while nothing happens. */
export const waitingBill: Section = ({ corpus }) =>
  Rig.use(async (rig) => {
    const { api, runtime } = rig.coldFunction();
    const request = { type: "tool.approval.requested", data: { tool: "deploy", live: true } };
    for (let session = 0; session < sessions; session++) {
      const id = `s${session}`;
      await rig.fill(corpus, id, { to: eventsPerSession, perRequest: 2 });
      if (session >= waitingSessions) continue;
      await api.append(id, JSON.stringify(request));
      await runtime.projector.project(id);
    }
    const figures: Figure[] = [];
    for (const [name, polls] of Object.entries(waiters)) {
      let [dollars, requests, calls] = [0, 0, 0];
      for (const poll of polls) {
        const [count, price] = [pollsInMonth(poll), await priceOfPoll(rig, poll)];
        requests += count;
        dollars += count * price.dollars;
        calls += count * price.calls;
      }
      figures.push({
        measure: `Computed bill, a month of ${name}`,
        value: dollars,
        unit: " USD",
        mark: { atMost: 2 },
        detail: `${rounded(requests)} requests, ${rounded(calls)} storage calls; ${sessions} sessions, ${waitingSessions} with a waiting request`,
      });
    }
    return figures;
  });
