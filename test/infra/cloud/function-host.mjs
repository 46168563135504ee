// Plays Lambda's runtime for the bundle in the working folder. No TypeScript loader, so that the bundle is alone.
import { pathToFileURL } from "node:url";

const [file, name] = process.argv[2].split(".");
const realNow = Date.now;
let aheadMs = 0;
Date.now = () => realNow() + aheadMs;

const loading = import(pathToFileURL(`${file}.js`));

process.on("message", async ({ id, event, timeoutMs, ...clock }) => {
  aheadMs = clock.aheadMs;
  const end = Date.now() + timeoutMs;
  try {
    const result = await (await loading)[name](JSON.parse(event), {
      getRemainingTimeInMillis: () => end - Date.now(),
    });
    process.send({ id, result: JSON.stringify(result) });
  } catch (error) {
    process.send({ id, error: error.stack });
  }
});
process.on("disconnect", () => process.exit());
