import { promisify } from "node:util";
import {
  isObject,
  type JsonObject,
  parseJson,
  pollDelayMs,
  secondMs,
  stringifyJson,
  TrajectoryError,
} from "@trajectory/core";
import { backoffMs, pause, retryAfterMsMax } from "./backoff.ts";
import {
  connectionFailure,
  type HttpAnswer,
  isTransient,
  refusalOf,
  retryAfterOf,
  unacknowledged,
} from "./errors.ts";
import { HeadHints } from "./head-hints.ts";
import { authorization, type ClientOptions, resolveBaseUrl } from "./settings.ts";

/** Longer than the gateway's 30 seconds, so that the gateway's own answer arrives first. */
const requestMsDefault = 40 * secondMs;
const retriesDefault = 4;
const redirectsMax = 5;
/** Compressing a smaller body costs more than it saves. */
export const gzipBytesMin = 1024;

export type Method = "GET" | "POST" | "PUT" | "DELETE";
export type Query = Record<string, string | number | boolean | undefined>;

export interface RequestOptions {
  query?: Query;
  /** Sent as JSON. */
  body?: unknown;
  /** Sent as JSON, exactly as written. */
  json?: string;
  /** Sent as NDJSON, exactly as written. */
  lines?: readonly string[];
  /** Says that a POST does no harm when it arrives twice, so that it is repeated after a lost answer. */
  idempotent?: boolean;
  /**
   * Whether an answer is the server's to this very request. A proxy can answer 200 to what it never passed on,
   * so an answer that fails this counts as lost. Without it, any JSON object is taken as the answer to a write.
   */
  accepts?: (answer: JsonObject) => boolean;
  retries?: number;
  signal?: AbortSignal;
  /** Called each time the server says that the work is still running. */
  onWait?: () => void;
}

/** One HTTP request. A call makes several when it is redirected or waits for a job. */
interface HttpRequest {
  method: Method;
  url: URL;
  headers?: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer>;
}

/** The part of `fetch` that the transport uses, so that a program can bring a client which loads faster. */
export type SendHttp = (
  url: URL,
  request: Omit<HttpRequest, "url"> & { redirect: "manual"; signal: AbortSignal },
) => Promise<HttpAnswer>;

type Outcome<T> = { value: T } | { next: URL; waitMs?: number };

/** HTTP as the server speaks it: credentials, problems, retries, slow work and links to files. */
export class Transport {
  readonly baseUrl: string;
  readonly headHints = new HeadHints();
  readonly #origin: string;
  readonly #options: ClientOptions;
  #lastToken: string | undefined;

  constructor(
    options: ClientOptions,
    private readonly send: SendHttp = (url, request) => fetch(url, request),
  ) {
    this.baseUrl = resolveBaseUrl(options.baseUrl);
    this.#origin = new URL(this.baseUrl).origin;
    this.#options = { ...options, apiKey: options.apiKey ?? process.env.TRAJECTORY_KEY };
  }

  json<T>(method: Method, path: string, options: RequestOptions = {}): Promise<T> {
    const accepts = options.accepts ?? (method === "GET" ? undefined : () => true);
    return this.#follow(
      method,
      path,
      options,
      async (response) => this.#parse(await response.text(), accepts) as T,
    );
  }

  #parse(text: string, accepts: RequestOptions["accepts"]): unknown {
    let answer: unknown;
    try {
      answer = parseJson(text);
    } catch {
      const message = `${this.baseUrl} did not answer with JSON. Check that it is a Trajectory server.`;
      if (!accepts) throw new TrajectoryError("unsupported", "unexpected_answer", message);
    }
    if (accepts && !(isObject(answer) && accepts(answer))) throw unacknowledged(this.baseUrl);
    return answer;
  }

  async *bytes(method: Method, path: string, options: RequestOptions = {}): AsyncGenerator<Uint8Array> {
    const response = await this.#follow(method, path, options, async (answer) => answer);
    try {
      for await (const chunk of response.body ?? []) {
        options.signal?.throwIfAborted();
        yield chunk;
      }
    } catch (error) {
      options.signal?.throwIfAborted();
      throw connectionFailure(new URL(response.url).origin, error);
    }
  }

  /** The credential that was used last, for a process that is ending and cannot wait for a token provider. */
  lastCredential(): Record<string, string> {
    const { apiKey } = this.#options;
    return authorization(typeof apiKey === "function" ? this.#lastToken : apiKey);
  }

  async #credential(): Promise<Record<string, string>> {
    const { apiKey } = this.#options;
    if (typeof apiKey === "function") this.#lastToken = await apiKey();
    return this.lastCredential();
  }

  url(path: string, query: Query = {}): URL {
    const url = this.#resolve(path, this.baseUrl);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  async #follow<T>(
    method: Method,
    path: string,
    options: RequestOptions,
    read: (response: HttpAnswer) => Promise<T>,
  ): Promise<T> {
    let request: HttpRequest = { method, url: this.url(path, options.query), ...(await encodeBody(options)) };
    let waitingSince: number | undefined;
    for (let redirects = 0; redirects <= redirectsMax; ) {
      const outcome = await this.#withRetries(request, options, read);
      if ("value" in outcome) return outcome.value;
      if (outcome.waitMs === undefined) redirects++;
      else {
        options.onWait?.();
        waitingSince ??= performance.now();
        await pause(Math.max(outcome.waitMs, pollDelayMs(performance.now() - waitingSince)), options.signal);
      }
      request = { method: "GET", url: outcome.next };
    }
    throw new TrajectoryError("unsupported", "redirect_loop", `${this.baseUrl} redirects without end.`);
  }

  /** The server does not know the path under which a proxy mounts it, so its own links lack that too. */
  #resolve(link: string, from: string | URL): URL {
    const own = link.startsWith("/") && new URL(from).origin === this.#origin;
    return own ? new URL(this.baseUrl + link) : new URL(link, from);
  }

  async #withRetries<T>(
    request: HttpRequest,
    options: RequestOptions,
    read: (response: HttpAnswer) => Promise<T>,
  ): Promise<Outcome<T>> {
    const retries = options.retries ?? this.#options.retries ?? retriesDefault;
    const repeatable = request.method !== "POST" || options.idempotent;
    for (let failures = 1; ; failures++) {
      try {
        return await this.#exchange(request, options.signal, read);
      } catch (error) {
        if (!isTransient(error) || failures > retries) throw error;
        const hadNoEffect = error.kind === "overloaded" || error.code === "unreachable";
        if (!repeatable && !hadNoEffect) throw error;
        await pause(backoffMs(failures, error), options.signal);
      }
    }
  }

  async #exchange<T>(
    { method, url, headers, body }: HttpRequest,
    signal: AbortSignal | undefined,
    read: (response: HttpAnswer) => Promise<T>,
  ): Promise<Outcome<T>> {
    const credential = url.origin === this.#origin ? await this.#credential() : {};
    signal?.throwIfAborted();
    const timeoutMs = this.#options.timeoutMs ?? requestMsDefault;
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    // AbortSignal.any would do, but Node 20 keeps every signal made from a long-lived one.
    const abort = (): void => controller.abort();
    signal?.addEventListener("abort", abort);
    try {
      const response = await this.send(url, {
        method,
        headers: { ...headers, ...credential },
        body,
        redirect: "manual",
        signal: controller.signal,
      });
      const location = response.headers.get("location");
      if (location && (response.status === 202 || response.status === 303)) {
        await response.text();
        const waitMs = Math.min(retryAfterOf(response) ?? secondMs, retryAfterMsMax);
        return { next: this.#resolve(location, url), ...(response.status === 202 && { waitMs }) };
      }
      if (!response.ok) throw await refusalOf(response);
      return { value: await read(response) };
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof TrajectoryError ? error : connectionFailure(url.origin, error);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

async function encodeBody({
  body,
  json,
  lines,
}: RequestOptions): Promise<Pick<HttpRequest, "headers" | "body">> {
  if (body === undefined && !json && !lines) return {};
  const text = lines ? `${lines.join("\n")}\n` : (json ?? stringifyJson(body));
  const headers = { "content-type": lines ? "application/x-ndjson" : "application/json" };
  if (text.length < gzipBytesMin) return { headers, body: text };
  const { gzip } = await import("node:zlib");
  // API Gateway decodes a body of a text type as UTF-8, which would ruin gzip.
  const binary = { "content-type": "application/octet-stream", "content-encoding": "gzip" };
  return { headers: binary, body: await promisify(gzip)(text) };
}
