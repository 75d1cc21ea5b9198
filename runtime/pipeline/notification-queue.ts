import type { Members } from "../json/types.js";
import type { Redact } from "./redactor.js";

/** So many notifications of one call may wait behind one that is being redacted. Further ones are dropped. */
const MAX_WAITING = 1000;

/** Passes one call's notifications on in their order, however long each takes to redact. One that fails is dropped. */
export class NotificationQueue {
  /** Resolves when those added so far have been passed on. */
  drained: Promise<void> | undefined;
  readonly #redact: Redact;
  #waiting = 0;

  constructor(redact: Redact) {
    this.#redact = redact;
  }

  add(params: Members, deliver: (params: Members) => void): void {
    if (this.#waiting >= MAX_WAITING) return;
    const redacting = this.#redact(params, "params");
    if (this.#waiting === 0 && !(redacting instanceof Promise)) {
      deliver(redacting);
      return;
    }
    this.#waiting++;
    this.drained = Promise.allSettled([this.drained, redacting]).then(([, redacted]) => {
      this.#waiting--;
      if (redacted.status === "fulfilled") deliver(redacted.value);
    });
  }
}
