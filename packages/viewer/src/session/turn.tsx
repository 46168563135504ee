import { formatCount, formatDuration } from "@trajectory/core";
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { ReadEvent, RunCost } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { CostText } from "../sessions/cost.tsx";
import { OverviewContext, turnAt } from "./overview.ts";

function Figures({ turn, pricesAsOf }: { turn: RunCost; pricesAsOf: string }): VNode {
  const { models, duration_ms, input_tokens, output_tokens } = turn;
  return (
    <span class="meta">
      {models.length > 0 && (
        <span>
          <Text>{models.join(", ")}</Text>
        </span>
      )}
      {duration_ms > 0 && <span>{formatDuration(duration_ms)}</span>}
      {input_tokens + output_tokens > 0 ? (
        <>
          <span>{`${formatCount(input_tokens)} tokens in, ${formatCount(output_tokens)} out`}</span>
          <span>
            {turn.cost_usd !== null && "est. "}
            <CostText cost={{ ...turn, prices_as_of: pricesAsOf }} />
          </span>
        </>
      ) : (
        <span>no usage recorded</span>
      )}
    </span>
  );
}

/** The line above the row that begins a turn. What a fork inherited is counted in its parent. */
export function TurnHeading({ first }: { first: ReadEvent }): VNode {
  const { turns, readTo = 0, load } = useContext(OverviewContext);
  const at = turnAt(turns?.runs ?? [], first.seq);
  const found = turns?.runs[at];
  // A turn that began after the figures were read is not yet among them.
  const turn = found?.first_seq === first.seq || (at === 0 && first.seq <= readTo) ? found : undefined;
  return (
    <p class="turn">
      <b>{turn ? `Turn ${formatCount(at + 1)}` : "Turn"}</b>
      {turns && turn && !first.inherited && <Figures turn={turn} pricesAsOf={turns.prices_as_of} />}
      {load && (
        <button type="button" class="more" onClick={load}>
          Work out tokens and cost
        </button>
      )}
    </p>
  );
}
