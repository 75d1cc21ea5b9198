// Where JSON's tokens end in bytes. Each function gives `INVALID` for one that breaks the grammar.

export const INVALID = -1;

export const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const ZERO = 0x30;

function tableOf(isMember: (character: string) => boolean): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(isMember(String.fromCharCode(byte))));
}

const PLAIN = tableOf((character) => character >= " " && character !== '"' && character !== "\\");
const SHORT_ESCAPE = tableOf((character) => '"\\/bfnrt'.includes(character));
const HEX = tableOf((character) => /[0-9a-f]/i.test(character));

const isDigit = (byte: number | undefined): boolean => byte !== undefined && byte >= ZERO && byte <= 0x39;

/** From inside a string, on to its closing quote or to about `limit`, whichever comes first. */
export function skipString(bytes: Buffer, from: number, limit: number): number {
  let at = from;
  while (at < limit) {
    const byte = bytes[at] as number;
    if (PLAIN[byte] === 1) at++;
    else if (byte === QUOTE) break;
    else if (byte !== BACKSLASH) return INVALID;
    else if (SHORT_ESCAPE[bytes[at + 1] ?? 0] === 1) at += 2;
    else if (isUnicodeEscape(bytes, at)) at += 6;
    else return INVALID;
  }
  return at;
}

function isUnicodeEscape(bytes: Buffer, at: number): boolean {
  for (let digit = at + 2; digit < at + 6; digit++) if (HEX[bytes[digit] ?? 0] === 0) return false;
  return bytes[at + 1] === 0x75;
}

function skipDigits(bytes: Buffer, from: number): number {
  let at = from;
  while (isDigit(bytes[at])) at++;
  return at === from ? INVALID : at;
}

export function skipNumber(bytes: Buffer, from: number): number {
  const first = bytes[from] === MINUS ? from + 1 : from;
  let at = bytes[first] === ZERO ? first + 1 : skipDigits(bytes, first);
  if (at !== INVALID && bytes[at] === 0x2e) at = skipDigits(bytes, at + 1);
  if (at === INVALID || (bytes[at] !== 0x65 && bytes[at] !== 0x45)) return at;
  return skipDigits(bytes, bytes[at + 1] === MINUS || bytes[at + 1] === 0x2b ? at + 2 : at + 1);
}

export function skipWord(bytes: Buffer, from: number, word: string): number {
  for (let at = 0; at < word.length; at++) if (bytes[from + at] !== word.charCodeAt(at)) return INVALID;
  return from + word.length;
}
