/** What a person is asked to allow must be on the page in full. Inside `Scrutiny`, folds are counted to tell. */
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";

interface Folds {
  /** How many texts have a part that is folded away. */
  closed: number;
  add(change: number): void;
}

const FoldsContext = createContext<Folds | undefined>(undefined);

export function Scrutiny({ on = true, children }: { on?: boolean; children: ComponentChildren }): VNode {
  const [closed, setClosed] = useState(0);
  const add = useMemo(() => (change: number) => setClosed((count) => count + change), []);
  const folds = useMemo(() => (on ? { closed, add } : undefined), [on, closed]);
  return <FoldsContext.Provider value={folds}>{children}</FoldsContext.Provider>;
}

export const useIsScrutinised = (): boolean => useContext(FoldsContext) !== undefined;

export const useAnyFolded = (): boolean => Boolean(useContext(FoldsContext)?.closed);

export function useCountedFold(closed: boolean): void {
  const add = useContext(FoldsContext)?.add;
  useLayoutEffect(() => {
    if (!closed || !add) return;
    add(1);
    return () => add(-1);
  }, [closed, add]);
}
