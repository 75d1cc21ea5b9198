import type { Budget } from "../budget.js";
import { type Assertion, codePointFrom, positionAfter, type Term } from "./syntax.js";

/** A state of Thompson's automaton. It goes on to `next` after a character, if an assertion holds, or at once. */
interface Node {
  readonly matches?: (codePoint: number) => boolean;
  /** The assertion's bit. */
  readonly needs?: number;
  readonly next: number[];
}

/** The nodes that the text so far leads to, and where each character that was seen here leads. */
interface State {
  readonly nodes: readonly number[];
  readonly moves: Map<number, Move>;
}

interface Move {
  /** Whether a match ends before the character. */
  readonly accepts: boolean;
  readonly to: State;
}

const ACCEPT = 0;
const END_OF_TEXT = 0x110000;
/** What making a move costs, beside one step for each node. */
const MOVE_STEPS = 16;
/** Each is a bit in a move's key. */
const MAX_ASSERTIONS = 30;
const MAX_NODES = 50_000;
/** In steps, for all patterns together: about 20 MB. */
const MAX_CACHED = 2_000_000;

let cache = { states: new WeakMap<Automaton, Map<string, State>>(), size: 0 };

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

/** Reads a text once, and once more for each lookaround. Its deterministic states are made as texts reach them. */
export class Automaton {
  readonly #isBackward: boolean;
  readonly #nodes: Node[] = [{ next: [] }];
  readonly #assertions: Assertion[] = [];
  readonly #lookarounds = new Map<Assertion, Automaton>();
  readonly #start: number;

  constructor(term: Term, isBackward = false) {
    this.#isBackward = isBackward;
    this.#start = this.#build(term, ACCEPT);
  }

  /** Whether the text holds a match. With `ends`, it goes on and marks each position where one ends. */
  search(text: string, budget: Budget, ends?: Uint8Array): boolean {
    const tests = this.#assertions.map((assertion) => this.#test(assertion, text, budget));
    let state = this.#state([]);
    for (let position = this.#isBackward ? text.length : 0; ; ) {
      let holding = 0;
      for (let bit = 0; bit < tests.length; bit++) if (tests[bit]?.(text, position)) holding |= 1 << bit;
      const codePoint = codePointFrom(text, position, this.#isBackward) ?? END_OF_TEXT;
      const key = holding * (END_OF_TEXT + 1) + codePoint;
      let move = state.moves.get(key);
      if (!move) {
        move = this.#move(state, holding, codePoint, budget);
        state.moves.set(key, move);
      }
      if (move.accepts) {
        if (!ends) return true;
        ends[position] = 1;
      }
      if (codePoint === END_OF_TEXT) return false;
      state = move.to;
      position = positionAfter(position, codePoint, this.#isBackward);
    }
  }

  /** A lookahead holds where a match of its body starts, and reading from the end finds all such places at once. */
  #test(assertion: Assertion, text: string, budget: Budget): (text: string, position: number) => boolean {
    if (assertion.kind === "boundary") return assertion.holds;
    const ends = new Uint8Array(text.length + 1);
    this.#lookarounds.get(assertion)?.search(text, budget, ends);
    return (_, position) => (ends[position] === 1) !== assertion.isNegated;
  }

  #move({ nodes }: State, holding: number, codePoint: number, budget: Budget): Move {
    // A match may start anywhere.
    const reached = new Set(nodes).add(this.#start);
    const after = new Set<number>();
    for (const index of reached) {
      const { matches, needs = 0, next } = this.#nodes[index] as Node;
      const passes = matches ? codePoint !== END_OF_TEXT && matches(codePoint) : (holding & needs) === needs;
      if (passes) for (const each of next) (matches ? after : reached).add(each);
    }
    budget.spend(MOVE_STEPS + reached.size);
    cache.size += MOVE_STEPS + after.size;
    if (cache.size > MAX_CACHED) cache = { states: new WeakMap(), size: 0 };
    return { accepts: reached.has(ACCEPT), to: this.#state([...after].sort((left, right) => left - right)) };
  }

  #state(nodes: readonly number[]): State {
    if (!cache.states.has(this)) cache.states.set(this, new Map());
    const states = cache.states.get(this) as Map<string, State>;
    const key = nodes.join();
    if (!states.has(key)) states.set(key, { nodes, moves: new Map() });
    return states.get(key) as State;
  }

  #add(node: Node): number {
    return this.#nodes.push(node) - 1;
  }

  /** The node from which `term` is matched, and then what `next` leads to. */
  #build(term: Term, next: number): number {
    switch (term.kind) {
      case "character":
        return this.#add({ matches: term.matches, next: [next] });
      case "sequence":
        return (this.#isBackward ? term.terms : term.terms.toReversed()).reduce(
          (rest, each) => this.#build(each, rest),
          next,
        );
      case "choice":
        return this.#add({ next: term.terms.map((each) => this.#build(each, next)) });
      case "group":
        return this.#build(term.body, next);
      case "repeat":
        return this.#repeat(term.body, term.min, term.max, next);
      case "backreference":
        throw new Error("An automaton cannot match a backreference");
      default:
        return this.#add({ needs: 1 << this.#bitOf(term), next: [next] });
    }
  }

  #repeat(body: Term, min: number, max: number, next: number): number {
    let start = next;
    if (max === Infinity) {
      const loop = { next: [next] };
      start = this.#add(loop);
      loop.next.push(this.#build(body, start));
    } else {
      for (let count = min; count < max; count++) start = this.#add({ next: [this.#build(body, start), next] });
    }
    for (let count = 0; count < min; count++) start = this.#build(body, start);
    return start;
  }

  #bitOf(assertion: Assertion): number {
    if (this.#assertions.includes(assertion)) return this.#assertions.indexOf(assertion);
    if (assertion.kind === "lookaround") {
      this.#lookarounds.set(assertion, new Automaton(assertion.body, !assertion.isBehind));
    }
    return this.#assertions.push(assertion) - 1;
  }
}
