import { existsSync } from "node:fs";
import { buildCli } from "./build/cli.ts";
import { buildConstruct } from "./build/construct.ts";
import { buildDeclarations } from "./build/declarations.ts";
import { buildFunctions } from "./build/functions.ts";
import { buildSdk } from "./build/sdk.ts";
import { buildViewer } from "./build/viewer.ts";

// `.ci/run` builds once, and sets this for every step that would build again.
if (process.env.TRAJECTORY_SKIP_BUILD) process.exit();

// In a checkout, `npx trajectory` runs `prepare` every time. A build would take the files from a running server.
const { npm_command: command, npm_lifecycle_event: script } = process.env;
if (command === "exec" && script === "prepare" && existsSync("dist")) process.exit();

// The command and the api function both serve the viewer's files.
await buildViewer();
await Promise.all([buildCli(), buildSdk(), buildFunctions(), buildConstruct(), buildDeclarations()]);
