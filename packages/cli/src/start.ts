#!/usr/bin/env node
// An agent waits for `guard` before every tool call, so that is a small program of its own, which loads nothing else.
import { createRequire } from "node:module";

const args = process.argv.slice(2);
const wantsHelp = args.includes("--help") || args.includes("-h");
if (args[0] === "guard" && !wantsHelp) createRequire(import.meta.url)("./guard.js").runGuard();
else void import("./main.ts");
