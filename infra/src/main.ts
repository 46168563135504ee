import { readConfigFile } from "../../packages/core/src/config/file.ts";
import { createCdkApp } from "./app.ts";

// What cdk.json runs.
createCdkApp(readConfigFile(process.env.TRAJECTORY_CONFIG)).synth();
