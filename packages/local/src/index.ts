/** The local server and its storage. */

export { adminKeyPath } from "./admin-key.ts";
export { openFileWriter } from "./backends/files.ts";
export { createFolderStore } from "./backends/folder-store.ts";
export { type LocalBackends, openBackends } from "./backends/open.ts";
export { demoSessionId } from "./demo.ts";
export { type LocalServer, type ServerOptions, startServer } from "./server.ts";
