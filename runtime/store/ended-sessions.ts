import type { SessionRef } from "./store.js";

/** How many of one caller's ended sessions a store remembers by name. */
export const MAX_ENDED = 1000;

type Ended = Pick<SessionRef, "key" | "expiresAt">;

/**
 * One caller's sessions that were deleted or timed out. Past `MAX_ENDED` the oldest are forgotten, and every id as old
 * as they are counts as ended, so that ending more sessions never brings one back.
 */
export class EndedSessions {
  /** The first to expire is first. */
  readonly #sessions: Ended[] = [];

  /** When none of their ids is valid any more. */
  get expiresAt(): number {
    return this.#sessions.at(-1)?.expiresAt ?? 0;
  }

  has({ key, expiresAt }: Ended): boolean {
    const sessions = this.#sessions;
    if (sessions.length === MAX_ENDED && expiresAt <= (sessions[0] as Ended).expiresAt) return true;
    return sessions.some((ended) => ended.key === key);
  }

  add({ key, expiresAt }: Ended): void {
    if (this.has({ key, expiresAt })) return;
    const sessions = this.#sessions;
    sessions.splice(sessions.findLastIndex((ended) => ended.expiresAt <= expiresAt) + 1, 0, { key, expiresAt });
    if (sessions.length > MAX_ENDED) sessions.shift();
  }
}
