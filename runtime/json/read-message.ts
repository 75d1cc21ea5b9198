import type { Eventually } from "../eventually.js";
import { parseChunks } from "./long-text.js";
import type { Members } from "./types.js";

/** Parses an upstream's message for a caller, or gives `undefined` if it is not a JSON object. It never rejects. */
export function readMessage(chunks: readonly Buffer[], _caller: string): Eventually<Members | undefined> {
  return parseChunks(chunks);
}
