export async function buildConstruct(): Promise<void> {}
