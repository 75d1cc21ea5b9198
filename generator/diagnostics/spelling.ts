import { editDistance } from "../../runtime/policy/near-spelling.js";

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
