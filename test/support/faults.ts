import type { Backends } from "@trajectory/core/ports";

const stores = [
  "commits",
  "commitEraser",
  "catalog",
  "control",
  "ledger",
  "data",
  "exports",
  "checkpoints",
  "queue",
  "signer",
] as const;

export interface StorageCall {
  store: (typeof stores)[number];
  method: string;
  args: unknown[];
}

/** The same backends, with every storage call passed through `around`. `perform` makes the real call. */
export function intercept(
  backends: Backends,
  around: (call: StorageCall, perform: () => Promise<unknown>) => Promise<unknown>,
): Backends {
  const wrap = (store: StorageCall["store"]) =>
    new Proxy(backends[store], {
      get(target, method: string) {
        const real = target[method];
        if (typeof real !== "function") return real;
        if (method !== "list")
          return (...args: unknown[]) => around({ store, method, args }, () => real.apply(target, args));
        return async function* (...args: unknown[]) {
          const listed = async () => {
            const objects = [];
            for await (const object of real.apply(target, args)) objects.push(object);
            return objects;
          };
          yield* (await around({ store, method, args }, listed)) as unknown[];
        };
      },
    });
  return { ...backends, ...Object.fromEntries(stores.map((store) => [store, wrap(store)])) };
}

/** The same backends, and a list of the calls made on them, such as `commits.put`. */
export function counting(backends: Backends) {
  const calls: string[] = [];
  const counted = intercept(backends, ({ store, method }, perform) => {
    calls.push(`${store}.${method}`);
    return perform();
  });
  return { backends: counted, calls };
}

/** One shared promise keeps all that waits on it reachable. Node warns when it collects an open file. */
const never = new Promise(() => {});

/**
 * Backends for a process that dies at its `callNumber`th storage call, counted from 1: before that call
 * takes effect, or after. From then on no call returns, so no `catch` or `finally` can tidy up.
 */
export function dyingAt(backends: Backends, callNumber: number, when: "before" | "after" = "after") {
  let calls = 0;
  let dead = false;
  const underWay = new Set<Promise<unknown>>();
  let announce = () => {};
  const died = new Promise<"killed">((resolve) => {
    announce = () => resolve("killed");
  });
  const dying = intercept(backends, async ({ args }, perform) => {
    const number = ++calls;
    if (number > callNumber) return never;
    const result = number === callNumber && when === "before" ? Promise.resolve() : perform();
    // An upload that reads from storage as it goes would wait for ever on its next read.
    const streams = args.some((arg) => Symbol.asyncIterator in Object(arg));
    const settled = result.catch(() => undefined);
    if (!streams) underWay.add(settled);
    if (number === callNumber) {
      dead = true;
      Promise.all(underWay).then(announce);
    }
    await settled;
    underWay.delete(settled);
    return dead ? never : result;
  });
  return {
    backends: dying,
    /** Whether the work finished, or was killed first. */
    race: (work: Promise<unknown>) => Promise.race([died, work.then(() => "finished" as const)]),
  };
}
