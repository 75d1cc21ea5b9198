// The operators that need an RE2 engine. They stand apart from `kit.ts`, so that a package without them can do without it.
import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";
import type { MaybeText } from "./policy/caller-text.js";
import type { Truth } from "./policy/operators/structure.js";

// Bounded, because an expression may hold a caller's values.
const compiled = new LRUCache<string, RE2JS>({ max: 4096, memoMethod: (pattern) => RE2JS.compile(pattern) });

export function matches(value: unknown, pattern: MaybeText): Truth {
  if (typeof value !== "string" || pattern === undefined) return undefined;
  try {
    return compiled.memo(pattern).matches(value);
  } catch {
    return undefined;
  }
}

export function compileRedaction(pattern: string): (text: string, replacement: string) => string {
  const expression = RE2JS.compile(pattern);
  return (text, replacement) => {
    const matcher = expression.matcher(text);
    let redacted = "";
    let copied = 0;
    while (matcher.find()) {
      if (matcher.end() === matcher.start()) continue;
      redacted += text.slice(copied, matcher.start()) + replacement;
      copied = matcher.end();
    }
    return copied === 0 ? text : redacted + text.slice(copied);
  };
}
