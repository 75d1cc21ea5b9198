import type { BufferQuota } from "../buffers.js";
import { andThen, type Eventually } from "../eventually.js";
import { readMessage } from "../json/read-message.js";
import { isObject, type Members } from "../json/types.js";

const OPENING_BRACKET = 0x5b;
const BATCH_START = Buffer.from('{"batch":');
const BATCH_END = Buffer.from("}");
const MAX_BATCH = 100;

/** About what a waiting message costs beside its bytes. */
const QUEUE_ENTRY_BYTES = 512;

/** Gets no message for text that is not JSON, and several for an array. */
export type Deliver = (messages: readonly Members[]) => void;

/** Serializers write `null` for a member that is not set. */
export function isResponse({ method }: Members): boolean {
  return method === undefined || method === null || method === "";
}

function parse(chunks: readonly Buffer[], caller: string): Eventually<readonly Members[]> {
  if (chunks[0]?.[0] !== OPENING_BRACKET)
    return andThen(readMessage(chunks, caller), (message) => (message ? [message] : []));
  return andThen(readMessage([BATCH_START, ...chunks, BATCH_END], caller), (wrapped) => {
    const batch = wrapped?.batch;
    return Array.isArray(batch) && batch.length <= MAX_BATCH && batch.every(isObject) ? batch : [];
  });
}

/** Parses one source's messages in their order, though a large one takes several turns, and counts their bytes meanwhile. */
export class MessageReader {
  readonly #quota: BufferQuota;
  readonly #onError: (error: unknown) => void;
  #partialBytes = 0;
  #queuedBytes = 0;
  #queue: Promise<void> | undefined;
  #isStopped = false;

  /** `onError` hears what a receiver throws, which would otherwise end the gateway from a stream's event. */
  constructor(quota: BufferQuota, onError: (error: unknown) => void) {
    this.#quota = quota;
    this.#onError = onError;
  }

  /** Counts the message that is still arriving as this large. False if there is no room for it. */
  hold(bytes: number): boolean {
    if (bytes === this.#partialBytes) return true;
    if (!this.#quota.resize(bytes + this.#queuedBytes)) return false;
    this.#partialBytes = bytes;
    return true;
  }

  /** False if the message would have to wait, and there is no room for it. */
  read(chunks: readonly Buffer[], bytes: number, deliver: Deliver): boolean {
    const parsed = this.#queue ? undefined : parse(chunks, this.#quota.caller);
    if (parsed && !(parsed instanceof Promise)) {
      this.#run(deliver, parsed);
      return true;
    }
    const cost = bytes + QUEUE_ENTRY_BYTES;
    if (!this.#quota.resize(this.#partialBytes + this.#queuedBytes + cost)) return false;
    this.#queuedBytes += cost;
    this.#enqueue(async () => {
      const messages = await (parsed ?? (this.#isStopped ? [] : parse(chunks, this.#quota.caller)));
      this.#queuedBytes -= cost;
      this.#quota.resize(this.#partialBytes + this.#queuedBytes);
      this.#run(deliver, messages);
    });
    return true;
  }

  /** Runs `action` once every message that has been read is delivered. */
  afterMessages(action: () => void): void {
    if (this.#queue) this.#enqueue(action);
    else action();
  }

  /** Drops the messages that wait. */
  stop(): void {
    this.#isStopped = true;
    this.hold(0);
  }

  #run(deliver: Deliver, messages: readonly Members[]): void {
    try {
      if (!this.#isStopped) deliver(messages);
    } catch (error) {
      this.#onError(error);
    }
  }

  #enqueue(step: () => Eventually<void>): void {
    const queue: Promise<void> = (this.#queue ?? Promise.resolve())
      .then(step)
      .catch(this.#onError)
      .then(() => {
        if (this.#queue === queue) this.#queue = undefined;
      });
    this.#queue = queue;
  }
}
