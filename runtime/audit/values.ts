// A client's text and values as a record holds them: without credentials, and marked where they had to be cut.
import { canonicalJson } from "../json/canonical.js";
import { RawJson, stringifyJson } from "../json/exact.js";
import { SMALL_BYTES, sizeUpTo } from "../json/size.js";
import { isObject, type Members } from "../json/types.js";
import { REDACTED } from "../protocol/redaction.js";
import type { Secret } from "../secret.js";
import { type HideCredentials, isNamedSecret } from "./credentials.js";

/** Any path that `within` allows, and any URI that a pattern takes, stays whole. */
const MAX_TEXT_LENGTH = 8192;
const END_LENGTH = 1024;

/** Longer than a credential can be, so that one which an end cuts through is still recognised. */
const SEARCHED_LENGTH = 128 * 1024;

/** Stands for a value that was too long. `length` counts characters, elements or members. */
export interface Cut<End> {
  readonly cut: true;
  readonly length: number;
  readonly digest: string;
  readonly start: End;
  readonly end: End;
}

const bytesOf = (value: unknown): number => Buffer.byteLength(stringifyJson(value));

/** Writes the values of one record. */
export class RecordValues {
  /** Whether anything has been cut since this was last set to false. */
  hasCut = false;
  readonly #secret: Secret;
  readonly #hide: HideCredentials;
  readonly #own: readonly string[];

  /** `own` are the caller's credentials. */
  constructor(secret: Secret, hide: HideCredentials, own: readonly string[]) {
    this.#secret = secret;
    this.#hide = hide;
    this.#own = own;
  }

  digestOf(value: unknown): string {
    return this.#secret.digest(canonicalJson(value));
  }

  /** For a place that takes only a string. */
  text(sent: string): string {
    const kept = this.#text(sent);
    return typeof kept === "string" ? kept : `${kept.start}[cut: ${kept.length} characters, ${kept.digest}]${kept.end}`;
  }

  /** `name` is that of the argument or member that holds the value. A list or an object gets about `maxBytes`. */
  value(name: string, sent: unknown, maxBytes: number): unknown {
    if (typeof sent === "string") return isNamedSecret(name, sent) ? REDACTED : this.#text(sent);
    if (sent instanceof RawJson) return sent.text.length > MAX_TEXT_LENGTH ? this.#text(sent.text) : sent;
    if (typeof sent !== "object" || sent === null) return sent;
    const fits = sizeUpTo(sent, SMALL_BYTES) <= Math.min(SMALL_BYTES, maxBytes) || bytesOf(sent) <= maxBytes;
    const room = fits ? maxBytes : maxBytes / 4;
    if (!isObject(sent)) {
      const element = (each: unknown): unknown => this.value(name, each, room);
      return fits ? (sent as unknown[]).map(element) : this.#cut(sent, sent as unknown[], element, maxBytes);
    }
    const member = ([key, each]: [string, unknown]): [string, unknown] => [this.text(key), this.value(key, each, room)];
    if (fits) return Object.fromEntries(Object.entries(sent).map(member));
    const cut = this.#cut(sent, Object.entries(sent), member, maxBytes);
    return { ...cut, start: Object.fromEntries(cut.start), end: Object.fromEntries(cut.end) } satisfies Cut<Members>;
  }

  #text(sent: string): string | Cut<string> {
    const hidden = (text: string): string => this.#hide(text, this.#own);
    if (sent.length <= MAX_TEXT_LENGTH) return hidden(sent);
    const start = hidden(sent.slice(0, SEARCHED_LENGTH)).slice(0, END_LENGTH);
    const end = hidden(sent.slice(-SEARCHED_LENGTH)).slice(-END_LENGTH);
    // Half of a character that takes two units is no text that every reader takes.
    return this.#marked(sent, sent.length, start.replace(/[\ud800-\udbff]$/, ""), end.replace(/^[\udc00-\udfff]/, ""));
  }

  #cut<Item, Kept>(whole: unknown, items: readonly Item[], keep: (item: Item) => Kept, maxBytes: number): Cut<Kept[]> {
    const taking = (indexOf: (count: number) => number, most: number): Kept[] => {
      const taken: Kept[] = [];
      for (let room = maxBytes / 2; taken.length < most; ) {
        const kept = keep(items[indexOf(taken.length)] as Item);
        room -= bytesOf(kept) + 1;
        if (room < 0) break;
        taken.push(kept);
      }
      return taken;
    };
    const half = Math.ceil(items.length / 2);
    const start = taking((count) => count, half);
    const end = taking((count) => items.length - 1 - count, items.length - half);
    return this.#marked(whole, items.length, start, end.reverse());
  }

  #marked<End>(whole: unknown, length: number, start: End, end: End): Cut<End> {
    this.hasCut = true;
    return { cut: true, length, digest: this.digestOf(whole), start, end };
  }
}
