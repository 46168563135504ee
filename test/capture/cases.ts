/**
 * Folders of logs, one for each kind of fact that is easy to miss, with what their sessions' reports must say.
 * fixtures/imported-by-0.1.0.json holds what that release made of them: record it again after changing a log.
 */

import { atifCases } from "./cases/atif.ts";
import { claudeCases } from "./cases/claude-code.ts";
import { codexCases } from "./cases/codex.ts";
import { dshCases } from "./cases/dsh.ts";

/** `context` is that of the first session in `reports`. */
export const cases = { ...claudeCases(), ...codexCases(), ...dshCases(), ...atifCases() };
