import { parseArgs } from "node:util";
import { DSHClient } from "dsh-trajectory";
import { chatModel } from "./model.ts";
import { serve } from "./serve.ts";

const system = "You are a careful coding assistant. Work with the files in your folder, and answer briefly.";
const usage = `Set MODEL_URL, MODEL_NAME and, if the endpoint needs one, MODEL_KEY. Then:
  npx tsx examples/agent/main.ts --folder DIR [--session ID] [--spool DIR] ["a first message"]`;

try {
  const { values, positionals } = parseArgs({
    options: { folder: { type: "string" }, session: { type: "string" }, spool: { type: "string" } },
    allowPositionals: true,
  });
  const { MODEL_URL, MODEL_NAME, MODEL_KEY } = process.env;
  if (!MODEL_URL || !MODEL_NAME || !values.folder) throw new Error(usage);

  const client = new DSHClient();
  const session = values.session
    ? await client.getSession(values.session)
    : await client.createSession({ config: { model: MODEL_NAME, system } });
  if (positionals.length > 0) await session.send(positionals.join(" "));
  const model = chatModel(MODEL_URL, MODEL_NAME, MODEL_KEY);
  await serve({ client, model, folder: values.folder, spoolDir: values.spool, log: console.log }, session.id);
} catch (error) {
  console.error((error as Error).message);
  process.exit(1);
}
