import { buildCli } from "./build/cli.ts";
import { buildConstruct } from "./build/construct.ts";
import { buildDeclarations } from "./build/declarations.ts";
import { buildFunctions } from "./build/functions.ts";
import { buildSdk } from "./build/sdk.ts";
import { buildViewer } from "./build/viewer.ts";

// The command and the api function both serve the viewer's files.
await buildViewer();
await Promise.all([buildCli(), buildSdk(), buildFunctions(), buildConstruct(), buildDeclarations()]);
