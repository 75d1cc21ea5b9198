import type { Budget } from "../budget.js";
import { ACCEPT, Nfa, type Node } from "./nfa.js";
import { type Assertion, codePointFrom, positionAfter, type Term } from "./syntax.js";

/** Characters that pass the same tests, and so lead to the same states. */
interface Kind {
  readonly id: number;
  readonly passes: readonly boolean[];
}

/** The nodes that the text so far leads to, one in each code unit, and the moves that were made from here. */
interface State {
  readonly nodes: string;
  readonly moves: Map<number, Move>;
}

interface Move {
  /** Whether a match ends before the character. */
  readonly accepts: boolean;
  readonly to: State;
}

/** What an automaton has worked out. */
interface Tables {
  readonly states: Map<string, State>;
  /** By code point, and by the tests' answers. */
  readonly kinds: Map<number | string, Kind>;
}

const END_OF_TEXT: Kind = { id: 0, passes: [] };
/** What making a move or sorting a character costs, beside one step for each node or test. */
const FIXED_STEPS = 24;
/** The steps whose results are kept, for all patterns together. */
const MAX_CACHED = 2_000_000;

let cache = { tables: new WeakMap<Automaton, Tables>(), steps: 0 };

function spend(budget: Budget, steps: number): void {
  budget.spend(steps);
  cache.steps += steps;
  if (cache.steps > MAX_CACHED) cache = { tables: new WeakMap(), steps: 0 };
}

/** Reads a text once, and once more for each lookaround. Its deterministic states are made as texts reach them. */
export class Automaton {
  readonly #isBackward: boolean;
  readonly #nfa: Nfa;
  readonly #lookarounds = new Map<Assertion, Automaton>();
  #movesMade = 0;
  #kindsMade = 0;

  constructor(term: Term, isBackward = false) {
    this.#isBackward = isBackward;
    this.#nfa = new Nfa(term, isBackward);
    for (const each of this.#nfa.assertions) {
      if (each.kind === "lookaround") this.#lookarounds.set(each, new Automaton(each.body, !each.isBehind));
    }
  }

  /** Whether the text holds a match. With `ends`, it goes on and marks each position where one ends. */
  search(text: string, budget: Budget, ends?: Uint8Array): boolean {
    const assertions = this.#nfa.assertions.map((assertion) => this.#assertionIn(text, assertion, budget));
    let { kinds } = this.#tables();
    let state = this.#state("");
    for (let position = this.#isBackward ? text.length : 0; ; ) {
      let holding = 0;
      for (let bit = 0; bit < assertions.length; bit++) if (assertions[bit]?.(text, position)) holding |= 1 << bit;
      const codePoint = codePointFrom(text, position, this.#isBackward);
      let kind = codePoint === undefined ? END_OF_TEXT : kinds.get(codePoint);
      if (!kind) {
        kind = this.#kindOf(codePoint as number, budget);
        kinds = this.#tables().kinds;
      }
      const key = kind.id * (1 << assertions.length) + holding;
      let move = state.moves.get(key);
      if (!move) {
        move = this.#move(state, holding, kind, budget);
        state.moves.set(key, move);
      }
      if (move.accepts) {
        if (!ends) return true;
        ends[position] = 1;
      }
      if (codePoint === undefined) return false;
      state = move.to;
      position = positionAfter(position, codePoint, this.#isBackward);
    }
  }

  /** A lookahead holds where a match of its body starts, and reading from the end finds all such places at once. */
  #assertionIn(text: string, assertion: Assertion, budget: Budget): (text: string, position: number) => boolean {
    if (assertion.kind === "boundary") return assertion.holds;
    const ends = new Uint8Array(text.length + 1);
    this.#lookarounds.get(assertion)?.search(text, budget, ends);
    return (_, position) => (ends[position] === 1) !== assertion.isNegated;
  }

  #tables(): Tables {
    if (!cache.tables.has(this)) cache.tables.set(this, { states: new Map(), kinds: new Map() });
    return cache.tables.get(this) as Tables;
  }

  #kindOf(codePoint: number, budget: Budget): Kind {
    spend(budget, FIXED_STEPS + this.#nfa.tests.length);
    const passes = this.#nfa.tests.map((test) => test(codePoint));
    const { kinds } = this.#tables();
    const kind = kinds.get(passes.join()) ?? { id: ++this.#kindsMade, passes };
    kinds.set(passes.join(), kind).set(codePoint, kind);
    return kind;
  }

  #move({ nodes }: State, holding: number, { passes }: Kind, budget: Budget): Move {
    const move = ++this.#movesMade;
    // A match may start anywhere.
    const reached = [this.#nfa.start];
    for (let index = 0; index < nodes.length; index++) reached.push(nodes.charCodeAt(index));
    const after: number[] = [];
    for (const index of reached) {
      const node = this.#nfa.nodes[index] as Node;
      if (node.reachedIn === move) continue;
      node.reachedIn = move;
      const goesOn = node.test === undefined ? (holding & node.needs) === node.needs : passes[node.test];
      if (goesOn) for (const next of node.next) (node.test === undefined ? reached : after).push(next);
    }
    spend(budget, FIXED_STEPS + reached.length);
    const to = this.#state(Reflect.apply(String.fromCharCode, undefined, new Uint16Array(after).sort()));
    return { accepts: this.#nfa.nodes[ACCEPT]?.reachedIn === move, to };
  }

  #state(nodes: string): State {
    const { states } = this.#tables();
    if (!states.has(nodes)) states.set(nodes, { nodes, moves: new Map() });
    return states.get(nodes) as State;
  }
}
