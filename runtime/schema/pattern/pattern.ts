import { Budget } from "../budget.js";
import { Automaton } from "./automaton.js";
import { searchByBacktracking } from "./backtracker.js";
import { fitsAutomaton } from "./nfa.js";
import { parsePattern, type Term } from "./syntax.js";

/**
 * A schema's `pattern`, with the meaning that ECMAScript gives it under the `u` flag. A caller chooses the text, so the
 * native engine, which may take exponential time, never sees it whole.
 */
export class Pattern {
  readonly #term: Term;
  readonly #automaton: Automaton | undefined;

  constructor(source: string) {
    this.#term = parsePattern(source);
    this.#automaton = fitsAutomaton(this.#term) ? new Automaton(this.#term) : undefined;
  }

  /** Throws `TooCostly` when the budget is spent. */
  test(text: string, budget: Budget = new Budget(text)): boolean {
    return this.#automaton ? this.#automaton.search(text, budget) : searchByBacktracking(this.#term, text, budget);
  }
}
