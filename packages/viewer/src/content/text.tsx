import { visible } from "@trajectory/core";
import { createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";

const highlightsMax = 200;

/** What is being searched for, as `patternFor` gives it. */
export const SearchContext = createContext<RegExp | undefined>(undefined);

/** Untrusted text: only ever text nodes, with what cannot be seen spelled out and matches marked. */
export function Text({ children }: { children: string | null | undefined }): VNode {
  const pattern = useContext(SearchContext);
  const text = visible(children ?? "");
  if (!pattern) return <>{text}</>;
  const parts = text.split(pattern);
  const rest = parts.splice(2 * highlightsMax).join("");
  return (
    <>
      {parts.map((part, index) => (index % 2 === 1 ? <mark key={index}>{part}</mark> : part))}
      {rest}
    </>
  );
}
