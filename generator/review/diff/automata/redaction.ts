import { LRUCache } from "lru-cache";
import { REDACTED } from "../../../../runtime/protocol/redaction.js";
import { alphabetOf } from "./alphabet.js";
import { Automaton, assertionsBetween, Budget, EDGE, kindOf, type Letter } from "./automaton.js";
import { type SearchResult, shortestText } from "./search.js";

// Which match RE2 takes depends on text that is still to come. So each scan guesses, and keeps the states that RE2 would
// have preferred: if one of those ever accepts, the guess was wrong. Just one series of guesses survives a whole text.

/** One expression, part of the way through a text. */
interface Scan {
  readonly before: Letter;
  /** The state of the match that it is inside of. */
  readonly inside?: number;
  readonly mustFail: readonly number[];
}

/** A letter is passed on, or is the first or a later one of a match. */
type Fate = "shown" | "first" | "later";

/** Keeping and comparing one scan costs about as much as this many steps. */
const STEPS_FOR_A_SCAN = 4;

const REPLACEMENT = Array.from(REDACTED, (character) => character.charCodeAt(0));

/** The ways in which a scan can take one more letter, or `EDGE` at the end. */
function* guesses(automaton: Automaton, scan: Scan, letter: Letter, budget: Budget): Generator<[Scan, Fate]> {
  const before = automaton.hasAssertions ? kindOf(letter) : EDGE;
  const closure = (from: readonly number[]): number[] =>
    automaton.closure(from, assertionsBetween(scan.before, before), budget);
  const advance = (from: readonly number[]): number[] =>
    letter === EDGE ? [] : automaton.advance(from, letter, budget);
  const preferred = closure(scan.mustFail);
  if (preferred.some((state) => automaton.accepts(state))) return;

  /** Goes on by each state in turn, up to one that accepts. Tells whether there is such a state. */
  function* matchFrom(start: number, fate: Fate): Generator<[Scan, Fate], boolean> {
    for (const state of closure([start])) {
      if (automaton.accepts(state)) return true;
      const [inside] = advance([state]);
      if (inside === undefined) continue;
      const mustFail = advance(preferred);
      if (!mustFail.includes(inside)) yield [{ before, inside, mustFail }, fate];
      preferred.push(state);
    }
    return false;
  }

  if (scan.inside !== undefined && !(yield* matchFrom(scan.inside, "later"))) return;
  yield* matchFrom(automaton.start, "first");
  yield [{ before, mustFail: advance(preferred) }, "shown"];
}

/** Expressions that run one after another, each on what the one before it left. */
class Chain {
  readonly automata: readonly Automaton[];
  readonly #budget: Budget;

  constructor(patterns: readonly string[], budget: Budget) {
    this.automata = patterns.map((pattern) => new Automaton([pattern]));
    this.#budget = budget;
  }

  get start(): Scan[] {
    return this.automata.map(() => ({ before: EDGE, mustFail: [] }));
  }

  /** The ways to take a letter from the expression at `index` on, and whether it comes out at the end. */
  *take(scans: readonly Scan[], letter: Letter, index = 0): Generator<[readonly Scan[], isShown: boolean]> {
    const [automaton, scan] = [this.automata[index], scans[index]];
    if (this.#budget.isSpent) return;
    if (!automaton || !scan) return yield [scans, true];
    for (const [next, fate] of guesses(automaton, scan, letter, this.#budget)) {
      let ways: (readonly Scan[])[] = [scans.with(index, next)];
      if (fate === "shown") {
        yield* this.take(scans.with(index, next), letter, index + 1);
        continue;
      }
      for (const put of fate === "first" ? REPLACEMENT : []) {
        ways = ways.flatMap((way) => Array.from(this.take(way, put, index + 1), ([after]) => after));
      }
      for (const way of ways) yield [way, false];
    }
  }

  canEnd(scans: readonly Scan[]): boolean {
    return !this.take(scans, EDGE).next().done;
  }
}

interface State {
  readonly old: readonly Scan[];
  readonly now: readonly Scan[];
  readonly hasLeaked: boolean;
}

const keyOf = (scans: readonly Scan[]): string =>
  scans.map(({ before, inside, mustFail }) => `${before}:${inside ?? ""}:${mustFail}`).join(" ");

function search(oldPatterns: readonly string[], newPatterns: readonly string[]): SearchResult {
  const budget = new Budget();
  const [before, after] = [new Chain(oldPatterns, budget), new Chain(newPatterns, budget)];
  const letters = alphabetOf([...before.automata, ...after.automata], budget);
  // One chain is in the same state beside many states of the other.
  const remembering = (chain: Chain) => {
    const known = new Map<string, [readonly Scan[], boolean][][]>();
    return (scans: readonly Scan[]) => {
      const key = keyOf(scans);
      const ways = known.get(key) ?? letters.map((letter) => [...chain.take(scans, letter)]);
      known.set(key, ways);
      return ways;
    };
  };
  const [oldWays, newWays] = [remembering(before), remembering(after)];
  return shortestText<State>(
    {
      start: { old: before.start, now: after.start, hasLeaked: false },
      keyOf: ({ old, now, hasLeaked }) => `${hasLeaked}|${keyOf(old)}|${keyOf(now)}`,
      isGoal: ({ old, now, hasLeaked }) => hasLeaked && before.canEnd(old) && after.canEnd(now),
      *successors(state) {
        const [olds, nows] = [oldWays(state.old), newWays(state.now)];
        for (const [index, letter] of letters.entries()) {
          for (const [old, wasShown] of olds[index] ?? []) {
            for (const [now, isShown] of nows[index] ?? []) {
              budget.spend(STEPS_FOR_A_SCAN * (old.length + now.length));
              yield [letter, { old, now, hasLeaked: state.hasLeaked || (isShown && !wasShown) }];
            }
          }
        }
      },
    },
    budget,
  );
}

// Many tools share their redactions.
const results = new LRUCache<string, SearchResult>({ max: 1024 });

/** The shortest text of which `now` shows a character that `old` hides. Each list is in the order in which it runs. */
export function leakedText(old: readonly string[], now: readonly string[]): SearchResult {
  // What runs later can only hide more.
  if (old.every((pattern, index) => pattern === now[index])) return "none";
  const key = JSON.stringify([old, now]);
  const result = results.get(key) ?? search(old, now);
  results.set(key, result);
  return result;
}
