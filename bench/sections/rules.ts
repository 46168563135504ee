import type { ConfigInput } from "@trajectory/core/config";
import { race, rounded, type Section } from "../figures.ts";
import { decoded } from "../gateway.ts";
import { Rig } from "../rig.ts";

const ruleCount = 200;
const callsPerRound = 50;

/** Rules of every action and kind of condition. None matches the calls below, so each call meets them all. */
const rules: ConfigInput["rules"] = Array.from({ length: ruleCount }, (_, n) => ({
  name: `rule-${n}`,
  action: (["deny", "ask", "notify", "allow"] as const)[n % 4] ?? "deny",
  match:
    [
      { command: `git push .*--force.* release-${n}` },
      { command: `\\b(?:kubectl|helm) +(?:delete|apply)\\b.*-n team${n}\\b` },
      { path: `services/team${n}/**/*.{tf,yml}` },
      { path: `**/secrets-${n}/*`, project: "default" },
      { tool: `mcp__server${n}__*` },
    ][n % 5] ?? {},
}));

const callOf = (n: number): object =>
  n % 2
    ? {
        tool: "Bash",
        params: { command: `cd packages/app && npm test -- part${n} && git push origin topic-${n}` },
      }
    : {
        tool: "Edit",
        params: { file_path: `/work/app/services/web/src/page${n}.ts`, old_string: "a", new_string: "b" },
      };

export const guardRules: Section = ({ scale }) =>
  Rig.use(async (rig) => {
    const contender = (sessionId: string, config: ConfigInput): (() => Promise<void>) => {
      const { api } = rig.coldFunction({ config });
      let sent = 0;
      return async () => {
        for (const end = sent + callsPerRound; sent < end; sent++) {
          const body = JSON.stringify({ callId: `call_${sent}`, cwd: "/work/app", ...callOf(sent) });
          const answer = decoded(await api.call("POST", `/v1/sessions/${sessionId}/guard`, body));
          if (JSON.parse(answer).rule !== null) throw new Error(`A rule matched: ${answer}`);
        }
      };
    };
    const { none, many } = await race(Math.ceil(30 * scale), {
      none: contender("none", {}),
      many: contender("many", { rules }),
    });
    return [
      {
        measure: `Guard route, time with ${ruleCount} rules over time with none`,
        value: many / none,
        unit: "×",
        mark: { atMost: 1.2 },
        detail: `${rounded(many / callsPerRound)} ms and ${rounded(none / callsPerRound)} ms a call, in a warm function`,
      },
    ];
  });
