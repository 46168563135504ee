/** An id for something that the page asks the server to store. Sent again with a retry, it makes that happen once. */
export function newId(): string {
  return `evt_${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
}
