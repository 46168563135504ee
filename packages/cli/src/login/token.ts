/** The token that `trajectory login` stored for this server, if any. It is asked for before each request. */
export async function storedToken(_baseUrl: string): Promise<string | undefined> {
  return undefined;
}
