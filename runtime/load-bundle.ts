import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
import { messageOf, SetupError } from "./environment.js";
import type { Definition } from "./settings.js";

/** The file in a package's `dist` that holds its whole policy. */
export const POLICY_BUNDLE = "policy.cjs";

/**
 * Runs a CommonJS bundle outside the module cache, so that a policy that was swapped out can be collected. Its packages
 * resolve from the first of `origins` that has them.
 */
export function loadBundle(code: string, ...origins: readonly [string, ...string[]]): Record<string, unknown> {
  const [filename] = origins;
  const require = createRequire(filename);
  const module = { exports: {} };
  const load = (name: string): unknown => require(require.resolve(name, { paths: [...origins] }));
  compileFunction(code, ["module", "require"], { filename })(module, load);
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
