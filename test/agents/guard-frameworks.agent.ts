import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentScene } from "./scene.ts";

const scene = agentScene({ rules: [{ name: "env", match: { path: "*.env" }, action: "deny" }] });

/** Resolves the package's name as the checkout does, in place of installing it beside each example. */
const builtSdk = `data:text/javascript,${encodeURIComponent(`import { registerHooks } from "node:module";
  registerHooks({ resolve: (name, context, next) =>
    next(name, name === "dsh-trajectory" ? { ...context, parentURL: ${JSON.stringify(new URL("../../package.json", import.meta.url))} } : context) });`)}`;

test.each(["vercel-ai", "openai-agents"])(
  "the guarded example of %s runs only the allowed call",
  async (name) => {
    const paths = [`${name}.txt`, `${name}.env`];
    const calls = paths.map((path, index) => ({
      id: `call_${index}`,
      name: "write_file",
      input: { path, content: "" },
    }));
    const model = await scene.model([{ calls }, { text: "Done." }]);
    await scene.run(
      "node",
      ["--import", builtSdk, join(import.meta.dirname, "../../examples", name, "guarded.ts"), name, "Write."],
      {
        TRAJECTORY_URL: scene.url,
        OTEL_EXPORTER_OTLP_ENDPOINT: scene.url,
        OPENAI_BASE_URL: model.url,
        OPENAI_API_KEY: "dummy",
      },
    );
    expect(paths.map((path) => existsSync(join(scene.project, path)))).toEqual([true, false]);
    expect(model.exchanges[1].messages.at(-1).text).toContain(
      'Trajectory denied this call: rule "env" forbids it.',
    );
    expect(await scene.report(name)).toMatchObject({
      tool_calls: 2,
      approvals_denied: 1,
      calls_despite_denial: 0,
    });
  },
);

test("each run opens in the viewer as its story", () => scene.expectStories());
