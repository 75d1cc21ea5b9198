// A server may print a caller's words, and a line that holds the id of an open call would pass for its answer. So ids
// cannot be guessed. They stay positive 32-bit integers, because many servers take no others.
import { randomFillSync } from "node:crypto";
import { approximate } from "../json/exact.js";

const ROUNDS = 4;
/** Servers number their own requests from 0 or 1, and should never meet one of these ids. */
const SMALLEST_ID = 2 ** 24;

let roundTables: Uint16Array | undefined;
let counter = 0;

/** A Feistel network with random tables shuffles a counter. Plain random numbers would repeat within a long session. */
export function nextRequestId(): number {
  roundTables ??= randomFillSync(new Uint16Array(ROUNDS << 16));
  for (;;) {
    counter = (counter + 1) | 0;
    let left = counter >>> 16;
    let right = counter & 0xffff;
    for (let round = 0; round < ROUNDS; round += 2) {
      left ^= roundTables[(round << 16) | right] as number;
      right ^= roundTables[((round + 1) << 16) | left] as number;
    }
    const id = (left << 16) | right;
    if (id >= SMALLEST_ID) return id;
  }
}

/** The id that an upstream echoes, also as `"17"` or `17.0`. `NaN` if it is no number. */
export function echoedId(value: unknown): number {
  const id = approximate(value);
  return typeof id === "number" || typeof id === "string" ? Number(id) : Number.NaN;
}
