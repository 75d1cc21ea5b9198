import { copiesOf, Nfa } from "./nfa.js";
import { type Assertion, codePointFrom, positionAfter, type Term } from "./syntax.js";
import { mostThreadsAt, Stepper, type Thread } from "./threads.js";

/** Characters that pass the same tests, and so lead to the same states. */
interface Kind {
  readonly id: number;
  readonly passes: readonly boolean[];
}

/** The threads that the text so far leads to, and the moves that were made from here. */
interface State {
  readonly threads: readonly Thread[];
  /** Only a state that is kept has them. */
  readonly moves?: Map<number, Move>;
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
/** What making a move or sorting a character costs, beside one step for each thread or test. */
const FIXED_STEPS = 24;
/** The steps whose results are kept, for all patterns together. */
const MAX_CACHED = 2_000_000;
/** Keeping a move costs several times what making it does, so of many new moves only some are kept. */
const KEPT_PER_CYCLE = 128;
const MOVES_PER_CYCLE = 2048;
/** Each is a bit in a move's key. */
const MAX_ASSERTIONS = 30;
/** A thread is a 32-bit integer. */
const MAX_THREAD = 2 ** 31 - 1;
/** Nested counts may multiply to this in RE2, and every pattern that RE2 takes gets an automaton. */
const RE2_COPIES = 1000;
/** The steps for a character that a pattern with higher counts may need. */
const MAX_STEPS = 10_000;

/** It saves time, and has no bearing on any answer. */
let cache = { tables: new WeakMap<Automaton, Tables>(), steps: 0 };

function countCached(steps: number): void {
  cache.steps += FIXED_STEPS + steps;
  if (cache.steps > MAX_CACHED) cache = { tables: new WeakMap(), steps: 0 };
}

/** Reads a text once, and once more for each lookaround. Its deterministic states are made as texts reach them. */
export class Automaton {
  /** About what a character of the worst text costs with nothing cached. */
  readonly stepsPerCharacter: number;
  /** False if the pattern has too many lookarounds, or counts that are too high, to be searched for this way. */
  readonly isUsable: boolean;
  readonly #nfa: Nfa;
  readonly #lookarounds = new Map<Assertion, Automaton>();
  #stepper: Stepper | undefined;
  #movesMade = 0;
  #kindsMade = 0;

  constructor(term: Term, isBackward = false) {
    this.#nfa = new Nfa(term, isBackward);
    const { nodes, assertions } = this.#nfa;
    for (const each of assertions) {
      if (each.kind === "lookaround") this.#lookarounds.set(each, new Automaton(each.body, !each.isBehind));
    }
    const inner = [...this.#lookarounds.values()];
    const steps = nodes.reduce((sum, node) => sum + mostThreadsAt(node), FIXED_STEPS);
    const copies = nodes.reduce((most, node) => Math.max(most, copiesOf(node)), 1);
    this.stepsPerCharacter = inner.reduce((sum, each) => sum + each.stepsPerCharacter, steps);
    this.isUsable =
      (copies <= RE2_COPIES || steps <= MAX_STEPS) &&
      copies * nodes.length <= MAX_THREAD &&
      assertions.length <= MAX_ASSERTIONS &&
      inner.every((each) => each.isUsable);
  }

  /** Whether the text holds a match. With `ends`, it goes on and marks each position where one ends. */
  search(text: string, ends?: Uint8Array): boolean {
    const assertions = this.#nfa.assertions.map((assertion) => this.#assertionIn(text, assertion));
    const { isBackward } = this.#nfa;
    let { kinds } = this.#tables();
    let state = this.#state([]);
    for (let position = isBackward ? text.length : 0; ; ) {
      let holding = 0;
      for (let bit = 0; bit < assertions.length; bit++) if (assertions[bit]?.(text, position)) holding |= 1 << bit;
      const codePoint = codePointFrom(text, position, isBackward);
      let kind = codePoint === undefined ? END_OF_TEXT : kinds.get(codePoint);
      if (!kind) {
        kind = this.#kindOf(codePoint as number);
        kinds = this.#tables().kinds;
      }
      const key = kind.id * (1 << assertions.length) + holding;
      let move = state.moves?.get(key);
      if (!move) {
        const isKept = this.#movesMade++ % MOVES_PER_CYCLE < KEPT_PER_CYCLE;
        move = this.#move(state, holding, kind, isKept);
        if (isKept) state.moves?.set(key, move);
      }
      if (move.accepts) {
        if (!ends) return true;
        ends[position] = 1;
      }
      if (codePoint === undefined) return false;
      state = move.to;
      position = positionAfter(position, codePoint, isBackward);
    }
  }

  /** A lookahead holds where a match of its body starts, and reading from the end finds all such places at once. */
  #assertionIn(text: string, assertion: Assertion): (text: string, position: number) => boolean {
    if (assertion.kind === "boundary") return assertion.holds;
    const ends = new Uint8Array(text.length + 1);
    this.#lookarounds.get(assertion)?.search(text, ends);
    return (_, position) => (ends[position] === 1) !== assertion.isNegated;
  }

  #tables(): Tables {
    if (!cache.tables.has(this)) cache.tables.set(this, { states: new Map(), kinds: new Map() });
    return cache.tables.get(this) as Tables;
  }

  #kindOf(codePoint: number): Kind {
    countCached(this.#nfa.tests.length);
    const passes = this.#nfa.tests.map((test) => test(codePoint));
    const { kinds } = this.#tables();
    const kind = kinds.get(passes.join()) ?? { id: ++this.#kindsMade, passes };
    kinds.set(passes.join(), kind).set(codePoint, kind);
    return kind;
  }

  #move(from: State, holding: number, { passes }: Kind, isKept: boolean): Move {
    this.#stepper ??= new Stepper(this.#nfa);
    const { accepts, threads } = this.#stepper.step(from.threads, holding, passes);
    if (isKept) countCached(threads.length);
    return { accepts, to: isKept ? this.#state(threads) : { threads } };
  }

  #state(threads: readonly Thread[]): State {
    const { states } = this.#tables();
    const key = threads.join();
    let state = states.get(key);
    if (!state) {
      state = { threads, moves: new Map() };
      states.set(key, state);
    }
    return state;
  }
}
