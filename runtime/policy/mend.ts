// What `lenient: true` does to a call's arguments, before they are validated and checked like any others.
import { parseStrictly } from "../json/parse.js";
import { isObject, type Members, ownMember } from "../json/types.js";
import { nearSpellingOf } from "./near-spelling.js";
import type { GuardedRoute } from "./routes.js";
import { ANY, SchemaView, typeOf } from "./schema-view.js";

/** The message, and its `params`. */
const LEVELS_ABOVE_ARGUMENTS = 2;

/** A record names no more than this many. */
const MAX_NAMED = 32;

export interface Mended {
  /** With every number's own digits. What was not mended is the same object as before. */
  readonly args: unknown;
  /** The paths of what was dropped or parsed. The empty path is the arguments as a whole. */
  readonly mended: readonly string[];
}

function schemaOf({ listing = {} }: GuardedRoute): unknown {
  if (listing.inputSchema) return listing.inputSchema;
  const names = [listing.arguments ?? []].flat().map((argument) => ownMember(argument, "name"));
  return { type: "object", properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])) };
}

class Mender {
  readonly mended: string[] = [];
  readonly #route: GuardedRoute;
  readonly #spellings = new Map<SchemaView | undefined, (name: string) => boolean>();

  constructor(route: GuardedRoute) {
    this.#route = route;
  }

  /** `levels` is how deep the value may nest. */
  mend(sent: unknown, view: SchemaView, path: string, levels: number): unknown {
    const value = typeof sent === "string" ? this.#parse(sent, view, path, levels) : sent;
    if (view === ANY) return value;
    if (isObject(value)) return this.#mendMembers(value, view, path, levels - 1);
    if (!Array.isArray(value)) return value;
    const element = view.element();
    const mended = value.map((each, index) => this.mend(each, element, `${path}[${index}]`, levels - 1));
    return mended.every((each, index) => each === value[index]) ? value : mended;
  }

  #parse(text: string, view: SchemaView, path: string, levels: number): unknown {
    if (view.allows("string")) return text;
    const parsed = parseStrictly(text, levels);
    if (typeof parsed === "string" || parsed.value === null || !view.allows(typeOf(parsed.value))) return text;
    this.#note(path);
    return parsed.exact;
  }

  #mendMembers(object: Members, view: SchemaView, path: string, levels: number): Members {
    const isRoot = path === "";
    const isClosed = isRoot ? !this.#route.takesUnknown : view.isClosed;
    const kept: [string, unknown][] = [];
    let isChanged = false;
    for (const [name, value] of Object.entries(object)) {
      const member = view.member(name);
      const memberPath = isRoot ? name || '""' : `${path}.${name}`;
      const isDeclared = view.names.has(name);
      const isUnwanted = (isClosed && !isDeclared) || (value === null && !member.allows("null"));
      // What may carry intent is left for the validator to refuse.
      const isDropped = isUnwanted && (isDeclared || !this.#isNearKnown(name, view, isRoot));
      const mended = isUnwanted ? value : this.mend(value, member, memberPath, levels);
      if (isDropped) this.#note(memberPath);
      else kept.push([name, mended]);
      isChanged ||= isDropped || mended !== value;
    }
    return isChanged ? Object.fromEntries(kept) : object;
  }

  #isNearKnown(name: string, view: SchemaView, isRoot: boolean): boolean {
    const { fills = [], hides = [] } = this.#route;
    const key = isRoot ? undefined : view;
    if (!this.#spellings.has(key))
      this.#spellings.set(key, nearSpellingOf([...view.names, ...(isRoot ? [...fills, ...hides] : [])]));
    return this.#spellings.get(key)?.(name) ?? true;
  }

  #note(path: string): void {
    if (this.mended.length < MAX_NAMED) this.mended.push(path);
  }
}

/**
 * Drops nulls that the schema does not allow and arguments that it does not know, and parses a string where it wants a
 * number, a boolean, a list or an object. `maxDepth` is the limit for the whole request.
 */
export function mendArguments(route: GuardedRoute, exactArgs: unknown, maxDepth: number): Mended {
  if (route.method === "resources/read") return { args: exactArgs, mended: [] };
  const mender = new Mender(route);
  const args = mender.mend(exactArgs, SchemaView.of(schemaOf(route)), "", maxDepth - LEVELS_ABOVE_ARGUMENTS);
  return { args, mended: mender.mended };
}
