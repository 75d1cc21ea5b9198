const LONGEST = 200;

/** The candidate that `name` is most likely a misspelling of. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > LONGEST) return undefined;
  const written = fold(name);
  let best: string | undefined;
  let limit = Math.min(3, Math.floor((written.length + 1) / 3));
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - name.length) > 4) continue;
    const edits = editDistance(written, fold(candidate));
    if (edits > limit) continue;
    best = candidate;
    limit = edits - 1;
  }
  return best;
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, "");
}

/** Insertions, deletions, replacements and swaps of neighbours. */
function editDistance(from: string, to: string): number {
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
