import { foldCase } from "./fold-case.js";

/** Insertions, deletions, replacements and swaps of neighbours. */
export function editDistance(from: string, to: string): number {
  let older: number[] = [];
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  const cell = (row: number[], column: number): number => row[column] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= from.length; i++) {
    const row = [i];
    for (let j = 1; j <= to.length; j++) {
      const replaced = cell(above, j - 1) + (from[i - 1] === to[j - 1] ? 0 : 1);
      const swapped = from[i - 1] === to[j - 2] && from[i - 2] === to[j - 1] ? cell(older, j - 2) + 1 : replaced;
      row.push(Math.min(cell(above, j) + 1, cell(row, j - 1) + 1, replaced, swapped));
    }
    [older, above] = [above, row];
  }
  return cell(above, to.length);
}

const lettersOf = (name: string): string => foldCase(name).replace(/[^\p{L}\p{N}]/gu, "");

/** Tells whether a name is one of `names` but for letter case, punctuation and one slip, or two in a long name. */
export function nearSpellingOf(names: Iterable<string>): (name: string) => boolean {
  const known = Array.from(names, lettersOf);
  return (name) => {
    const sent = lettersOf(name);
    return known.some((other) => {
      const longer = Math.max(sent.length, other.length);
      const slips = longer < 3 ? 0 : longer < 8 ? 1 : 2;
      return Math.abs(sent.length - other.length) <= slips && editDistance(sent, other) <= slips;
    });
  };
}
