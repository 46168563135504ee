import type { Placement } from "./batches.ts";
import { idSegment } from "./paths.ts";
import { type ListOptions, listItems, type PeriodFilter } from "./reading.ts";
import { Recorder, type RecorderOptions } from "./recorder/recorder.ts";
import { type SearchHit, type SearchOptions, searchTeam } from "./search.ts";
import { describedSession, describesSession, type Session, SessionHandle } from "./session.ts";
import type { ClientOptions } from "./settings.ts";
import type { Caller, KeyInfo, ListedApproval, Role, SessionInfo } from "./shapes.ts";
import { type Method, type RequestOptions, Transport } from "./transport.ts";

export interface NewSession extends Placement {
  id?: string;
  title?: string;
  config?: object;
}

type Paging = Omit<ListOptions, "query">;

export interface SessionFilter extends Paging, PeriodFilter {
  sort?: "updated" | "created" | "size";
  status?: SessionInfo["status"];
  project?: string;
  owner?: string;
  /** Only the forks and subagents of this session. */
  parent?: string;
  q?: string;
}

export interface NewKey {
  name: string;
  role: Role;
  projects?: string[];
  expiresAt?: number | Date;
}

export class DSHClient {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.#transport = new Transport(options);
  }

  get baseUrl(): string {
    return this.#transport.baseUrl;
  }

  /** A session's calls, without asking the server whether it exists. */
  session(id: string): SessionHandle {
    return new SessionHandle(this.#transport, id);
  }

  /** Records a session from inside an agent, in the background. */
  recorder(sessionId: string, options: RecorderOptions = {}): Recorder {
    return new Recorder(this.#transport, sessionId, options);
  }

  getSession(id: string): Promise<Session> {
    return this.session(id).refresh();
  }

  async createSession(session: NewSession = {}): Promise<Session> {
    const request = { body: session, accepts: describesSession(session.id) };
    return describedSession(this.#transport, await this.request("POST", "/v1/sessions", request));
  }

  async *listSessions({ limit, pageSize, signal, ...query }: SessionFilter = {}): AsyncGenerator<Session> {
    const found = this.list<SessionInfo>("/v1/sessions", "sessions", { query, limit, pageSize, signal });
    for await (const info of found) yield describedSession(this.#transport, info);
  }

  /**
   * The matching events of every session that the caller may read, the newest sessions first. If a session could not be
   * read, the last hit is followed by an error with the code `search_incomplete`.
   */
  search(options: string | SearchOptions): AsyncGenerator<SearchHit> {
    return searchTeam(this.#transport, typeof options === "string" ? { q: options } : options);
  }

  /** The requests that wait for a decision, in the sessions that the caller may read. */
  listApprovals(paging: Paging = {}): AsyncGenerator<ListedApproval> {
    return this.list("/v1/approvals", "approvals", paging);
  }

  /** Who the server takes the caller to be. */
  me(): Promise<Caller> {
    return this.request("GET", "/v1/me");
  }

  /** Makes an API key. The secret is in the answer's `key`, and cannot be read again. */
  createKey({ expiresAt, ...key }: NewKey): Promise<KeyInfo & { key: string }> {
    return this.request("POST", "/v1/keys", {
      body: { ...key, expiresAt: expiresAt?.valueOf() },
      accepts: (answer) => typeof answer.key === "string",
    });
  }

  listKeys(paging: Paging = {}): AsyncGenerator<KeyInfo> {
    return this.list("/v1/keys", "keys", paging);
  }

  async revokeKey(id: string): Promise<KeyInfo> {
    return this.request("DELETE", `/v1/keys/${idSegment("key", id)}`, {
      accepts: (answer) => answer.id === id && Boolean(answer.revokedAt),
    });
  }

  /** Calls any route and returns its JSON, after waiting for slow work and following a link to the result. */
  request<T>(method: Method, path: string, options?: RequestOptions): Promise<T> {
    return this.#transport.json(method, path, options);
  }

  /** Like `request`, for a file. `path` may also be a whole URL; the key goes only to this client's server. */
  download(path: string, options?: RequestOptions): AsyncGenerator<Uint8Array> {
    return this.#transport.bytes("GET", path, options);
  }

  /** The items of any paged route, whose answers hold them in `member`. */
  list<T>(path: string, member: string, options: ListOptions = {}): AsyncGenerator<T> {
    return listItems(this.#transport, path, member, options);
  }
}
