import { Meter } from "../cost/meter.ts";
import { rounded, type Section } from "../figures.ts";
import { Rig } from "../rig.ts";

/** The storage calls of a seal in which ten sessions changed, among few sessions and among many. */
export const sealCalls: Section = (settings) =>
  Rig.use(async (rig) => {
    const [few, many] = [20, 20 + Math.ceil(980 * settings.scale)];
    const callsAmong = async (from: number, to: number): Promise<number> => {
      await rig.fillTeam(settings.corpus, { from, to, events: 1 });
      await rig.runJob("seal");
      for (let session = 0; session < 10; session++)
        await rig.fill(settings.corpus, `s${session}`, { from: to, to: to + 1, perRequest: 1 });
      const meter = new Meter();
      await rig.runJob("seal", rig.coldFunction({ wrap: meter.wrap }));
      return meter.usage.dynamodbCalls + meter.usage.s3Gets + meter.usage.s3Puts;
    };
    const calls = [await callsAmong(0, few), await callsAmong(few, many)] as const;
    const measure = `Calls to seal 10 sessions among ${rounded(many)}, against among ${few}`;
    return [
      {
        measure,
        value: calls[1] / calls[0],
        unit: "×",
        mark: { atMost: 1.1 },
        detail: `${calls[1]} against ${calls[0]}`,
      },
    ];
  });
