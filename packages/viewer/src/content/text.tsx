import { visible } from "@trajectory/core";
import { createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import { viewerLimits } from "../limits.ts";

/** What is being searched for, as `patternFor` gives it. */
export const SearchContext = createContext<RegExp | undefined>(undefined);

/** Untrusted text: only ever text nodes, with what cannot be seen spelled out and matches marked. */
export function Text({ children }: { children: string | null | undefined }): VNode {
  const pattern = useContext(SearchContext);
  const text = visible(children ?? "");
  if (!pattern) return <>{text}</>;
  const pieces = text.split(pattern);
  const rest = pieces.splice(2 * viewerLimits.highlightsMax).join("");
  return (
    <>
      {pieces.map((piece, index) => (index % 2 === 1 ? <mark key={index}>{piece}</mark> : piece))}
      {rest}
    </>
  );
}
