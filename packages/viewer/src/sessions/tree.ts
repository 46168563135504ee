interface Related {
  id: string;
  parentId: string | null;
}

export interface Placed<T> {
  session: T;
  depth: number;
}

/**
 * Puts each session under its parent. A tree takes the place of whichever of its sessions came first in the list,
 * so a busy fork brings its idle parent up. Clients can claim circular lineage; every session still appears once.
 */
export function treeOf<T extends Related>(sessions: readonly T[]): Placed<T>[] {
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const children = new Map<string | null, T[]>();
  for (const session of byId.values()) {
    children.set(session.parentId, [...(children.get(session.parentId) ?? []), session]);
  }
  const placed = new Map<string, Placed<T>>();
  const place = (session: T, depth: number): void => {
    if (placed.has(session.id)) return;
    placed.set(session.id, { session, depth });
    for (const child of children.get(session.id) ?? []) place(child, depth + 1);
  };
  for (const session of byId.values()) {
    const ancestors = new Set<T>();
    for (let at: T | undefined = session; at && !ancestors.has(at); at = byId.get(at.parentId ?? ""))
      ancestors.add(at);
    place([...ancestors].at(-1) ?? session, 0);
  }
  return [...placed.values()];
}
