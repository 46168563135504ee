import { hourMs } from "@trajectory/core";
import { expect, it, onTestFinished } from "vitest";
import { Dice } from "../simulation/dice.ts";
import type { Api } from "../support/api.ts";
import { movableClock, startTestServer } from "../support/server.ts";

const words = ["Alpha", "straße", 'say "hi"', "a/b", "line\nbreak", "4711", "Ünïcode", "検索"];
const files = ["src/auth/login.ts", "/home/ann/repo/src/auth/deep/key.ts", "src/other.ts"];
const [january, june] = [Date.UTC(2025, 0, 1), Date.UTC(2025, 5, 1)];
const escapeAll = (text: string) =>
  text.replace(/./gs, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Appends, forks, restores, archives and purges at random, as owners in two projects. */
async function makeTeam(dice: Dice) {
  const clock = movableClock();
  const server = await startTestServer({ auth: true, clock });
  onTestFinished(() => server.close());
  const admin = server.api;
  const writers = [
    await server.as("ann", "agent", ["web"]),
    await server.as("bob", "member", ["web"]),
    await server.as("cy", "member", ["ops"]),
  ];
  const sessions: { id: string; by: Api; ids: string[] }[] = [];
  let count = 0;
  const append = async ({ id, by, ids }: (typeof sessions)[number]) => {
    const [message, call, result] = [1, 2, 3].map(() => `e${++count}`);
    const timestamp = dice.pick([january, june]);
    const word = dice.pick(words);
    const content = dice.chance(0.3) ? `"${escapeAll(word)}"` : JSON.stringify(`so ${word.toUpperCase()}.`);
    const action = dice.pick([
      { tool: "Bash", params: { command: `echo ${dice.pick(words)}` } },
      { tool: "Edit", params: { file_path: dice.pick(files) } },
    ]);
    const outcome = { toolCallId: call, status: dice.pick(["success", "error"]), result: dice.pick(words) };
    const lines = [
      `{"id":"${message}","type":"user.message","timestamp":${timestamp},"data":{"content":${content}}}`,
      JSON.stringify({ id: call, type: "tool.call", timestamp, data: action }),
      JSON.stringify({ id: result, type: "tool.result", timestamp, data: outcome }),
    ];
    expect((await by.append(id, `[${lines}]`)).status).toBe(200);
    ids.push(message, result);
  };
  const archive = async () => admin.finish(await admin.post("/v1/archive", { olderThanMs: 0 }));
  for (let step = 0; step < 36; step++) {
    clock.advance(10);
    const session = dice.pick(sessions);
    const roll = dice.fraction();
    if (step < 3 || roll < 0.05) {
      sessions.push({ id: `s${step}`, by: writers[step % 3], ids: [] });
      await append(sessions.at(-1));
    } else if (roll < 0.4) {
      // An admin's fork can be read by its parent's owner, and a fork of that fork no longer can.
      const [by, id, at] = [dice.pick([session.by, admin]), `s${step}`, dice.below(session.ids.length)];
      const forked = await by.post(`/v1/sessions/${session.id}/fork`, { id, afterEvent: session.ids[at] });
      expect(forked.status).toBe(201);
      sessions.push({ id, by, ids: session.ids.slice(0, at + 1) });
    } else if (roll < 0.6) {
      await session.by.post(`/v1/sessions/${session.id}/restore`, { toEvent: session.ids[0] });
    } else await append(session);
    if (step === 18 || step === 28) await archive();
    if (step === 28) {
      for (const { id } of sessions.splice(0, 2)) {
        const { eventCount: seq } = (await admin.get(`/v1/sessions/${id}`)).body;
        await admin.finish(await admin.post("/v1/clean", { sessions: [{ id, seq }] }));
        expect((await admin.get(`/v1/sessions/${id}`)).status).toBe(410);
      }
      clock.advance(1.1 * hourMs);
      await admin.runJob("lifecycle");
    }
  }
  return [...writers, await server.as("audrey", "auditor"), admin];
}

/** The exports of the sessions that a caller may read, the oldest first. */
async function exportsOf(api: Api) {
  const sessions = (await api.all("/v1/sessions?sort=created", "sessions")).reverse();
  for (const session of sessions)
    session.events = (await api.get(`/v1/sessions/${session.id}/export?format=json`)).body;
  return sessions;
}

const textsIn = (value) =>
  value instanceof Object ? Object.values(value).flatMap(textsIn) : [String(value)];
const says = (word: string) => (event) =>
  textsIn(event.data).some((text) => text.toUpperCase().includes(word.toUpperCase()));
const callOf = (event, events) => events.find(({ id }) => id === (event.data.toolCallId ?? event.id));
const resultOf = (event, events) => events.find(({ data }) => data.toolCallId === event.id);

const queries: [query: Record<string, string>, matches: (event, events) => boolean][] = [
  ...words.map((q) => [{ q }, says(q)]),
  [{ regex: "al+ph[aeiou]" }, says("alpha")],
  [{ type: "session.restored,tool.call" }, ({ type }) => type === "session.restored" || type === "tool.call"],
  [{ q: "alpha", from: "2025-03" }, (event) => says("alpha")(event) && event.timestamp === june],
  [{ type: "tool.call", owner: "key:bob" }, ({ type }) => type === "tool.call"],
  [{ type: "tool.result", project: "web" }, ({ type }) => type === "tool.result"],
  [{ path: "src/auth/**" }, ({ data }) => /src\/auth/.test(data.params?.file_path)],
  [{ command: "ECHO" }, ({ data }) => data.tool === "Bash"],
  [{ outcome: "error" }, (event, events) => resultOf(event, events)?.data.status === "error"],
  [
    { tool: "edit", type: "tool.result" },
    (event, events) => event.type === "tool.result" && callOf(event, events).data.tool === "Edit",
  ],
];

/** Each event once, in the oldest session that has it. */
function plainScan(sessions, { owner, project }, matches) {
  const seen = new Set();
  const wanted = sessions.filter(
    (one) => one.owner === (owner ?? one.owner) && one.project === (project ?? one.project),
  );
  const hits = wanted.map(({ id, events }) =>
    events
      .filter((event) => !seen.has(event.id) && seen.add(event.id) && matches(event, events))
      .map((event) => [id, event.seq, event.id, event.inherited, event.restoredAway]),
  );
  return hits.reverse().flat();
}

it.each([1, 2])("finds what a plain scan of the exports finds, for each role (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const seen = [];
  for (const api of await makeTeam(dice)) {
    const sessions = await exportsOf(api);
    for (const [query, matches] of queries.filter(() => dice.chance(0.4))) {
      const path = `/v1/search?${new URLSearchParams({ ...query, limit: dice.pick(["7", "50"]) })}`;
      const hits = await api.all(path, "hits");
      const found = hits.map((hit) => [hit.sessionId, hit.seq, hit.eventId, hit.inherited, hit.restoredAway]);
      expect(found, path).toEqual(plainScan(sessions, query, matches));
      seen.push(...hits);
    }
  }
  expect(seen.some((hit) => hit.inherited) && seen.some((hit) => hit.restoredAway)).toBe(true);
});
