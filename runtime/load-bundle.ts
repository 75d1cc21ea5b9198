import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
import { messageOf, SetupError } from "./environment.js";
import type { Route } from "./policy/routes.js";
import type { Definition } from "./settings.js";

/** The file in a package's `dist` that holds its whole policy. */
export const POLICY_BUNDLE = "policy.cjs";

/** What a worker thread needs to load the same code. */
export interface Bundle {
  readonly code: string;
  readonly origins: readonly [string, ...string[]];
}

const bundles = new WeakMap<Route, Bundle>();

/** `undefined` for a route that a program has made or loaded itself. */
export function bundleOf(route: Route | undefined): Bundle | undefined {
  return route && bundles.get(route);
}

/**
 * Runs a CommonJS bundle outside the module cache, so that a policy that was swapped out can be collected. Its packages
 * resolve from the first of `origins` that has them.
 */
export function loadBundle(code: string, ...origins: readonly [string, ...string[]]): Record<string, unknown> {
  const [filename] = origins;
  const require = createRequire(filename);
  const module: { exports: { definition?: Partial<Definition> } } = { exports: {} };
  const load = (name: string): unknown => require(require.resolve(name, { paths: [...origins] }));
  compileFunction(code, ["module", "require"], { filename })(module, load);
  const bundle = { code, origins };
  for (const route of module.exports.definition?.routes ?? []) bundles.set(route, bundle);
  return module.exports;
}

/** The definition in a package's `policy.cjs`. */
export function loadPolicy(path: string): Definition {
  try {
    const { definition } = loadBundle(readFileSync(path, "utf8"), path);
    if (!definition) throw new Error("it is incomplete");
    return definition as Definition;
  } catch (error) {
    throw new SetupError(`Cannot load ${path}: ${messageOf(error)}`);
  }
}
