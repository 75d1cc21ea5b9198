/** What `JSON.parse` does not tell. */
export interface Scan {
  /** How many members the text spells out, repeated keys included. */
  readonly members: number;
  /** Whether some number would not be written back with the same digits. */
  readonly hasOddNumbers: boolean;
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COLON = 0x3a;
const MINUS = 0x2d;

const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;
const isOpening = (code: number): boolean => code === 0x7b || code === 0x5b;
const isClosing = (code: number): boolean => code === 0x7d || code === 0x5d;

/** One pass that trusts the text to be JSON; on other text it still ends. `undefined` means nesting past `maxDepth`. */
export function scanJson(text: string, maxDepth: number): Scan | undefined {
  let hasOddNumbers = false;
  let members = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === COLON) members++;
    else if (isClosing(code)) depth--;
    else if (isOpening(code)) {
      if (++depth > maxDepth) return undefined;
    } else if (!hasOddNumbers && (code === MINUS || isDigit(code))) {
      const end = endOfNumber(text, at);
      const digits = text.slice(at, end);
      hasOddNumbers = String(Number(digits)) !== digits;
      at = end - 1;
    }
  }
  return { members, hasOddNumbers };
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

const NUMBER = /[-+.eE0-9]+/y;

function endOfNumber(text: string, start: number): number {
  NUMBER.lastIndex = start;
  NUMBER.test(text);
  return NUMBER.lastIndex;
}
