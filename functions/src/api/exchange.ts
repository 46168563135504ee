/**
 * A request and its answer, as the routes see them. On Lambda both are whole from start to end, and making a
 * `Request` and a `Response` of them costs an eighth of a cold start, and a thirtieth of each small append.
 */

export interface WholeRequest extends Pick<Request, "method" | "url"> {
  headers: Pick<Headers, "get">;
  payload: Buffer | string;
}

export type ApiRequest = Request | WholeRequest;

export interface Reply {
  status: number;
  /** Their names are in lower case. */
  headers: Record<string, string>;
  /** In parts, which the host joins. */
  body: readonly Buffer[];
}

export function toResponse({ body, ...init }: Reply): Response {
  return new Response(Buffer.concat(body), init);
}
