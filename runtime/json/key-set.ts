import { randomInt } from "node:crypto";
import { BACKSLASH, decodeString, skipString } from "./tokens.js";

/** Unknown to clients, so that none can choose keys that collide. Such keys would only cost more. */
const SEED = randomInt(2 ** 30);

function hashOf(bytes: Buffer, from: number, to: number): number {
  let hash = SEED;
  for (let at = from; at < to; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x9e3779b1) ^ (hash >>> 15);
  return hash >> 2;
}

function hasEscape(bytes: Buffer, from: number, to: number): boolean {
  for (let at = from; at < to; at++) if (bytes[at] === BACKSLASH) return true;
  return false;
}

/**
 * The keys of one object, by their places in its bytes. As strings, the keys of a very wide object would make each
 * garbage collection hold up every caller.
 */
export class KeySet {
  readonly #bytes: Buffer;
  /** By hash, where the first key with it starts, until a second has the same. */
  readonly #starts = new Map<number, number | undefined>();
  #colliding: Set<string> | undefined;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Takes the string from `start` to `end`, with its quotes. False if it is a repeat, however it is escaped. */
  add(start: number, end: number): boolean {
    const bytes = this.#bytes;
    const plain = hasEscape(bytes, start, end) ? Buffer.from(decodeString(bytes, start, end)) : undefined;
    const hash = plain ? hashOf(plain, 0, plain.length) : hashOf(bytes, start + 1, end - 1);
    if (!this.#starts.has(hash)) {
      this.#starts.set(hash, start);
      return true;
    }
    const first = this.#starts.get(hash);
    this.#colliding ??= new Set();
    if (first !== undefined)
      this.#colliding.add(decodeString(bytes, first, skipString(bytes, first + 1, bytes.length) + 1));
    this.#starts.set(hash, undefined);
    const { size } = this.#colliding;
    return this.#colliding.add(decodeString(bytes, start, end)).size > size;
  }
}
