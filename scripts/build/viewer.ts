export async function buildViewer(): Promise<void> {}
