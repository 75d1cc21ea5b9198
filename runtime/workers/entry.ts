export const WORKER_ENTRY: URL = new URL("main.js", import.meta.url);
