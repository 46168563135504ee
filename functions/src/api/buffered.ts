/**
 * On Lambda a body is whole bytes from start to end. Wrapping it in a stream only to read that again costs
 * a tenth of an append and two copies of a page, so these carry the bytes, and make a stream only if asked.
 */

export class BufferedRequest extends Request {
  constructor(
    url: URL,
    init: RequestInit,
    readonly buffer: Buffer,
  ) {
    super(url, init);
  }
}

export class BufferedResponse extends Response {
  #streamed: Response | undefined;

  constructor(
    readonly buffer: Buffer,
    init: ResponseInit,
  ) {
    super(null, init);
  }

  override get body(): Response["body"] {
    return this.#ordinary().body;
  }

  override arrayBuffer(): Promise<ArrayBuffer> {
    return this.#ordinary().arrayBuffer();
  }

  override text(): Promise<string> {
    return this.#ordinary().text();
  }

  override json(): Promise<unknown> {
    return this.#ordinary().json();
  }

  override clone(): Response {
    return new BufferedResponse(this.buffer, this);
  }

  #ordinary(): Response {
    this.#streamed ??= new Response(this.buffer as BodyInit);
    return this.#streamed;
  }
}
