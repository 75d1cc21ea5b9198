import { stringifyJson } from "./exact.js";
import { parseMessage } from "./parse.js";
import type { Members } from "./types.js";

/** The message with nothing left in its bytes. Only its numbers may still be `RawJson`. */
export function withTextDecoded(message: Members): Members {
  return parseMessage(stringifyJson(message)) as Members;
}
