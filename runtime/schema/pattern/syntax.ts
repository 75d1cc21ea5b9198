/** A pattern as a tree. */
export type Term =
  | { readonly kind: "character"; readonly matches: (codePoint: number) => boolean }
  | { readonly kind: "sequence" | "choice"; readonly terms: readonly Term[] }
  | { readonly kind: "group"; readonly body: Term; readonly index: number }
  | { readonly kind: "backreference"; readonly index: () => number }
  | Repeat
  | Assertion;

export interface Repeat {
  readonly kind: "repeat";
  readonly body: Term;
  readonly min: number;
  readonly max: number;
  readonly isLazy: boolean;
  /** The groups inside it, from the first to one past the last. */
  readonly groups: readonly [number, number];
}

export type Assertion =
  | { readonly kind: "boundary"; readonly holds: (text: string, position: number) => boolean }
  | { readonly kind: "lookaround"; readonly body: Term; readonly isBehind: boolean; readonly isNegated: boolean };

const TOKEN = new RegExp(
  [
    /\\[pPu]\{[^}]*\}|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\x..|\\c.|\\k<[^>]*>|\\[1-9]\d*|\\./,
    /\[(?:\\.|[^\]\\])*\]/,
    /\(\?<?!\[\^\\n\]\)/,
    /\((?:\?(?:<?[=!]|:|<[^>]*>))?/,
    /(?:[*+?]|\{[\d,]+\})\??/,
    /./,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gsu",
);

const isWord = (text: string, index: number): boolean => /\w/.test(text.charAt(index));

const BOUNDARIES: ReadonlyMap<string, Assertion> = new Map([
  ["^", { kind: "boundary", holds: (_, position) => position === 0 }],
  ["$", { kind: "boundary", holds: (text, position) => position === text.length }],
  ["\\b", { kind: "boundary", holds: (text, position) => isWord(text, position - 1) !== isWord(text, position) }],
  ["\\B", { kind: "boundary", holds: (text, position) => isWord(text, position - 1) === isWord(text, position) }],
  // How `^` and `$` under `(?m)` are normalised. As lookarounds, they would count towards an automaton's limit.
  ["(?<![^\\n])", { kind: "boundary", holds: (text, position) => position === 0 || text[position - 1] === "\n" }],
  ["(?![^\\n])", { kind: "boundary", holds: (text, position) => position === text.length || text[position] === "\n" }],
]);

/** The native engine says what a class or an escape holds. On one character it has nothing to backtrack over. */
function character(token: string): Term {
  const expression = new RegExp(`^${token}$`, "u");
  const ascii: boolean[] = Array(128);
  function matches(codePoint: number): boolean {
    const isMatch = ascii[codePoint] ?? expression.test(String.fromCodePoint(codePoint));
    if (codePoint < ascii.length) ascii[codePoint] = isMatch;
    return isMatch;
  }
  return { kind: "character", matches };
}

/** No string is longer, so a bound such as the one in `{1,2147483647}` is none. */
const MAX_TEXT_LENGTH = 2 ** 30;

function boundsOf(quantifier: string): [number, number] {
  if (!quantifier.startsWith("{")) return [quantifier[0] === "+" ? 1 : 0, quantifier[0] === "?" ? 1 : Infinity];
  const [min, max = min] = quantifier.slice(1, quantifier.indexOf("}")).split(",");
  return [Number(min), max === "" || Number(max) - Number(min) > MAX_TEXT_LENGTH ? Infinity : Number(max)];
}

/** Reads a pattern that is valid under the `u` flag, as every pattern of a normalised schema is. */
export function parsePattern(source: string): Term {
  const tokens = (source.match(TOKEN) ?? []).toReversed();
  /** Each group's opening token, by its number less one. */
  const groups: string[] = [];
  const atoms = new Map<string, Term>(BOUNDARIES);

  function choice(): Term {
    const options: Term[][] = [[]];
    for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
      if (token === "|") options.push([]);
      else options.at(-1)?.push(repeated(token));
    }
    const terms = options.map((terms): Term => (terms.length === 1 ? (terms[0] as Term) : { kind: "sequence", terms }));
    return terms.length === 1 ? (terms[0] as Term) : { kind: "choice", terms };
  }

  function repeated(token: string): Term {
    const firstGroup = groups.length;
    const body = atom(token);
    if (!/^[*+?{]/.test(tokens.at(-1) ?? "")) return body;
    const quantifier = tokens.pop() as string;
    const [min, max] = boundsOf(quantifier);
    return { kind: "repeat", body, min, max, isLazy: /.\?$/.test(quantifier), groups: [firstGroup, groups.length] };
  }

  function atom(token: string): Term {
    const known = atoms.get(token);
    if (known) return known;
    if (token === "(?:") return choice();
    if (/^\(.*[=!]$/.test(token)) {
      return { kind: "lookaround", isBehind: token.includes("<"), isNegated: token.endsWith("!"), body: choice() };
    }
    if (token.startsWith("(")) return { kind: "group", index: groups.push(token) - 1, body: choice() };
    if (/^\\[1-9]/.test(token)) return { kind: "backreference", index: () => Number(token.slice(1)) - 1 };
    if (token.startsWith("\\k")) return { kind: "backreference", index: () => groups.indexOf(`(?${token.slice(2)}`) };
    atoms.set(token, character(token));
    return atoms.get(token) as Term;
  }

  return choice();
}

/** The code point that is read next from a position, in either direction. */
export function codePointFrom(text: string, position: number, isBackward: boolean): number | undefined {
  if (!isBackward) return text.codePointAt(position);
  const pair = text.codePointAt(position - 2) ?? 0;
  return pair > 0xffff ? pair : text.codePointAt(position - 1);
}

export function positionAfter(position: number, codePoint: number, isBackward: boolean): number {
  const width = codePoint > 0xffff ? 2 : 1;
  return isBackward ? position - width : position + width;
}
