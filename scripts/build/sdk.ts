export async function buildSdk(): Promise<void> {}
