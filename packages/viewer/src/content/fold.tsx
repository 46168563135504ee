import { formatCount, truncate } from "@trajectory/core";
import type { ComponentChildren, VNode } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { aroundMatch } from "./matches.ts";
import { useCountedFold } from "./scrutiny.tsx";
import { SearchContext, Text } from "./text.tsx";

// Laying out text is what makes a page freeze, so long text is shown a part at a time.
const foldedChars = 1500;
const foldedLines = 14;
export const unfoldChars = 20_000;
const unfoldLines = 500;

interface FoldProps {
  text: string;
  /** How many times the usual amount is shown at first. */
  room?: number;
  children(shown: string): ComponentChildren;
}

function startOf(text: string, charsMax: number, linesMax: number): string {
  return truncate(text, charsMax).split("\n", linesMax).join("\n");
}

/** Shows the start of a long text, and more on request. A match in the hidden part is quoted below it. */
export function Fold({ text, room = 1, children }: FoldProps): VNode {
  const [unfolds, setUnfolds] = useState(0);
  const pattern = useContext(SearchContext);
  const shown = startOf(
    text,
    room * foldedChars + unfolds * unfoldChars,
    room * foldedLines + unfolds * unfoldLines,
  );
  const left = text.length - shown.length;
  useCountedFold(left > 0);
  const hiddenMatch = useMemo(
    () => pattern && left > 0 && !pattern.test(shown) && aroundMatch(text, pattern),
    [text, pattern, left],
  );
  return (
    <div class="fold">
      {children(shown)}
      {hiddenMatch && (
        <p class="extract">
          …<Text>{hiddenMatch}</Text>…
        </p>
      )}
      {left > 0 && (
        <button type="button" class="more" onClick={() => setUnfolds(unfolds + 1)}>
          Show more <span class="muted">({formatCount(left)} characters left)</span>
        </button>
      )}
      {unfolds > 0 && (
        <button type="button" class="more" onClick={() => setUnfolds(0)}>
          Show less
        </button>
      )}
    </div>
  );
}

export function Output({ text }: { text: string }): VNode {
  return (
    <Fold text={text.trimEnd()}>
      {(shown) => (
        <pre class="output">
          <Text>{shown}</Text>
        </pre>
      )}
    </Fold>
  );
}
