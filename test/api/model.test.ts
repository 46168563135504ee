import fc from "fast-check";
import { afterAll, beforeAll, expect, it } from "vitest";
import { hashOfLines } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ config: { storage: { snapshots: { interval: 3, max_snapshots: 2 } } } });
});
afterAll(() => server.close());

/** The model of a session is its events, each of which points at the one that it follows. */
type Entry = { id: string; sessionId: string; follows?: Entry; config?: object };

const lineTo = (entry?: Entry): Entry[] => (entry ? [...lineTo(entry.follows), entry] : []);

const step = fc.record({
  action: fc.constantFrom("append", "append", "restore", "fork", "project"),
  session: fc.nat(),
  event: fc.nat(),
});

let made = 0;

async function play(steps: { action: string; session: number; event: number }[]) {
  const { api } = server;
  const root = `s${made++}`;
  await api.append(root, { id: "start", type: "session.created" });
  const sessions = new Map<string, Entry[]>([[root, [{ id: "start", sessionId: root }]]]);
  for (const { action, session, event } of steps) {
    const [sessionId, entries] = [...sessions][session % sessions.size];
    const target = entries[event % entries.length];
    const id = `n${made++}`;
    if (action === "append") {
      const config = { [`key${event % 3}`]: id };
      await api.append(sessionId, { id, type: "session.config_changed", data: { config } });
      entries.push({ id, sessionId, follows: entries.at(-1), config });
    } else if (action === "restore") {
      await api.post(`/v1/sessions/${sessionId}/restore`, { id, toEvent: target.id });
      entries.push({ id, sessionId, follows: target });
    } else if (action === "fork") {
      await api.post(`/v1/sessions/${sessionId}/fork`, { id, afterEvent: target.id });
      const [forked] = (await api.get(`/v1/sessions/${id}/events?order=desc&limit=1`)).body.events;
      sessions.set(id, [
        ...entries.slice(0, entries.indexOf(target) + 1),
        { id: forked.id, sessionId: id, follows: target },
      ]);
    } else await server.stream.settled();
  }
  return sessions;
}

it("agrees with a simple model over random appends, restores and forks", async () => {
  const { api } = server;
  const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 25 }), async (steps) => {
    for (const [id, entries] of await play(steps)) {
      const active = lineTo(entries.at(-1));
      const read = (await api.events(id)).map((event) => [
        event.id,
        event.inherited ?? false,
        event.restoredAway ?? false,
      ]);
      expect(read).toEqual(
        entries.map((entry) => [entry.id, entry.sessionId !== id, !active.includes(entry)]),
      );
      const backwards = await api.events(id, "view=active&order=desc&limit=4");
      expect(backwards.map((event) => event.id)).toEqual(active.map((entry) => entry.id).reverse());
      for (const at of [entries.at(-1), entries[entries.length >> 1]]) {
        const { config } = (await api.get(`/v1/sessions/${id}/state?at=${at.id}`)).body;
        expect(config).toEqual(Object.assign({}, ...lineTo(at).map((entry) => entry.config)));
      }
      const { head } = (await api.get(`/v1/sessions/${id}`)).body;
      expect(hashOfLines((await api.get(`/v1/sessions/${id}/export?format=jsonl`)).text)).toBe(head.hash);
    }
  });
  await fc.assert(property, { seed: 20_261_225, numRuns: 15 });
}, 600_000);
