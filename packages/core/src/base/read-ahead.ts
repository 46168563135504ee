/** Starts `source` now, and fetches each item while the one before it is in use. */
export function readAhead<T>(source: AsyncIterator<T>): AsyncIterable<T> {
  const fetch = (): Promise<IteratorResult<T>> => {
    const fetching = source.next();
    // A failure is reported when its turn comes, if it does.
    fetching.catch(() => undefined);
    return fetching;
  };
  let next = fetch();
  return (async function* (): AsyncGenerator<T> {
    for (let step = await next; !step.done; step = await next) {
      next = fetch();
      yield step.value;
    }
  })();
}
