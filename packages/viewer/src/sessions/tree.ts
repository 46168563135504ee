interface Related {
  id: string;
  parentId: string | null;
}

export interface Placed<T> {
  session: T;
  depth: number;
}

/**
 * Puts each session under its parent. A family stands where its first member stood, so a fork that is busy
 * now brings its idle parent up. Lineage that clients claim may be circular, and still nobody is lost.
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
