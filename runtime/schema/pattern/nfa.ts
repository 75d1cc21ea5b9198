import type { Assertion, Term } from "./syntax.js";

type CharacterTest = (codePoint: number) => boolean;

/** A node goes on to `next` after a character, if an assertion holds, or at once. */
export interface Node {
  /** Which of the tests the character must pass. */
  readonly test: number | undefined;
  /** The assertion's bit, or 0. */
  readonly needs: number;
  readonly next: number[];
  /** The last move that reached it. */
  reachedIn: number;
}

export const ACCEPT = 0;
/** Each is a bit in a move's key. */
const MAX_ASSERTIONS = 30;
/** Each has a number that fits in a code unit. */
const MAX_NODES = 50_000;

function sizeOf(term: Term, assertions: Set<Term>): number {
  if (term.kind === "boundary" || term.kind === "lookaround") assertions.add(term);
  if (term.kind === "backreference") return Infinity;
  if ("terms" in term) return term.terms.reduce((sum, each) => sum + sizeOf(each, assertions), 1);
  const copies = term.kind === "repeat" ? Math.max(1, term.max === Infinity ? term.min + 1 : term.max) : 1;
  return "body" in term ? copies * (1 + sizeOf(term.body, assertions)) : 1;
}

/** Not with a backreference, nor with counts so large that writing them out would fill the memory. */
export function fitsAutomaton(term: Term): boolean {
  const assertions = new Set<Term>();
  return sizeOf(term, assertions) <= MAX_NODES && assertions.size <= MAX_ASSERTIONS;
}

/** A pattern as Thompson's nondeterministic automaton, to be read forward or backward. */
export class Nfa {
  readonly nodes: Node[] = [];
  readonly tests: CharacterTest[] = [];
  readonly assertions: Assertion[] = [];
  readonly start: number;
  readonly #isBackward: boolean;

  constructor(term: Term, isBackward: boolean) {
    this.#isBackward = isBackward;
    this.start = this.#build(term, this.#add([]));
  }

  #add(next: number[], test?: number, needs = 0): number {
    return this.nodes.push({ test, needs, next, reachedIn: 0 }) - 1;
  }

  /** The node from which `term` is matched, and then what `next` leads to. */
  #build(term: Term, next: number): number {
    switch (term.kind) {
      case "character":
        if (!this.tests.includes(term.matches)) this.tests.push(term.matches);
        return this.#add([next], this.tests.indexOf(term.matches));
      case "sequence":
        return (this.#isBackward ? term.terms : term.terms.toReversed()).reduce(
          (rest, each) => this.#build(each, rest),
          next,
        );
      case "choice":
        return this.#add(term.terms.map((each) => this.#build(each, next)));
      case "group":
        return this.#build(term.body, next);
      case "repeat":
        return this.#repeat(term.body, term.min, term.max, next);
      case "backreference":
        throw new Error("An automaton cannot match a backreference");
      default:
        return this.#add([next], undefined, 1 << this.#bitOf(term));
    }
  }

  #repeat(body: Term, min: number, max: number, next: number): number {
    let start = next;
    if (max === Infinity) {
      const loop = [next];
      start = this.#add(loop);
      loop.push(this.#build(body, start));
    } else {
      for (let count = min; count < max; count++) start = this.#add([this.#build(body, start), next]);
    }
    for (let count = 0; count < min; count++) start = this.#build(body, start);
    return start;
  }

  #bitOf(assertion: Assertion): number {
    if (!this.assertions.includes(assertion)) this.assertions.push(assertion);
    return this.assertions.indexOf(assertion);
  }
}
