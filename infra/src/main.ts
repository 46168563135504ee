import { readConfigFile } from "@trajectory/core/config";
import { createCdkApp } from "./app.ts";

// What cdk.json runs.
createCdkApp(readConfigFile(process.env.TRAJECTORY_CONFIG)).synth();
