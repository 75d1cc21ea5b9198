import { byteLengthOf, RawJson } from "./exact.js";

/** Work on less JSON than this costs about as much as the rest of a call. */
export const SMALL_BYTES = 1024;

/** Work on more could hold up other callers, so it is done in slices or in a worker thread. */
export const LARGE_BYTES: number = 16 * 1024;

/** About the length of a value's JSON. Counting stops once it is past `limit`. */
export function sizeUpTo(value: unknown, limit: number): number {
  if (typeof value === "string") return value.length + 2;
  if (typeof value !== "object" || value === null) return 2;
  if (value instanceof RawJson)
    return typeof value.source === "string" ? value.source.length : byteLengthOf(value.source);
  let size = 2;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && size <= limit; at++) size += sizeUpTo(value[at], limit - size);
    return size;
  }
  for (const key in value) {
    size += key.length + 3 + sizeUpTo((value as Record<string, unknown>)[key], limit - size);
    if (size > limit) break;
  }
  return size;
}
