// A process to kill. It prints the number of each round of writes once all of them are acknowledged.
import { openBackends } from "../src/backends/open.ts";

const [data, sessionId] = process.argv.slice(2);
const { backends, close } = await openBackends({ data });
const access = { owner: "o", project: "p" };

async function moveRow(sort: string) {
  for (let version = 1; version <= 2000; version++) {
    const place = { partition: sessionId, sort: `${version}-${sort}` };
    await backends.catalog.put({
      partition: sessionId,
      sort,
      version,
      body: "{}",
      indexes: { updated: place, due: place },
    });
  }
}

async function append() {
  for (let first = 1; first <= 2000; first++) {
    const key = `${sessionId}/${first}`;
    await backends.data.create(key, Buffer.from(key));
    const numbers = { first, last: first, writtenAt: 1, sizeBytes: 1, lastRestore: 0 };
    await backends.commits.put({
      sessionId,
      ...numbers,
      hash: "00",
      token: "00",
      access,
      body: { kind: "object", key, size: 1 },
    });
    process.stdout.write(`${first}\n`);
  }
}

await Promise.all([append(), ...[..."abcdefgh"].map(moveRow)]);
await close();
