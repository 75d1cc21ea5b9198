import fc from "fast-check";
import { RE2JS } from "re2js";
import { expect, test } from "vitest";
import { textBetween } from "../../../generator/review/diff/automata/inclusion.ts";
import { leakedText } from "../../../generator/review/diff/automata/redaction.ts";
import { matches } from "../../../runtime/regex-kit.ts";
import { oneOf } from "../../support/random-checks.js";

// For a longer search: DIFF_SEED=7 DIFF_RULES=300 npx vitest run diff-automata --testTimeout 0
const seed = Number(process.env.DIFF_SEED ?? 1);
const count = Number(process.env.DIFF_RULES ?? 40);
const between = (narrow, wide) => textBetween([[narrow]], [[wide]]);

test.each([
  ["orders-[a-z]{1,8}", "(orders|products)-[a-z]+", "products-a"],
  ["[kK]", "(?i)k", "\u212a"],
  ["(?i)[a-r]", "(?i)[a-s]", "s"],
  ["[σΣ]", "(?i)σ", "ς"],
  [".", "(?s).", "\n"],
  ["\\d+", "\\p{Nd}+", "٠"],
  ["\\p{Lu}", "\\p{L}", "a"],
  ["[\\x{0}-\\x{ffff}]", "(?s).", "\u{10000}"],
  ["a\\b.", "a.", "aa"],
  ["a$\\n?", "(?m)a$\\n?", "a\n"],
  ["a+", "a*", ""],
])("%s is inside %s, which also takes %j", (narrow, wide, witness) => {
  const found = between(wide, narrow);
  expect(between(narrow, wide)).toBe("none");
  expect([matches(found.text, wide), matches(found.text, narrow)]).toEqual([true, false]);
  expect(found.text).toBe(witness);
});

test("past the bound there is no proof, though one exists", () => {
  const expression = (length) => [`[ab]*a[ab]{${length}}`, `[abc]*a[abc]{${length}}`];
  expect([between(...expression(4)), between(...expression(24))]).toEqual(["none", "unknown"]);
});

const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3 },
    oneOf(["a", "a", "k", "K", "-", ".", "[ak]", "[^a]", "\\w", "\\n", "^", "$", "\\b", "\\B", "\\p{Lu}", "\\]"]),
    fc.tuple(tie("expression"), tie("expression")).map((parts) => parts.join("")),
    fc.tuple(tie("expression"), tie("expression")).map((parts) => `(${parts.join("|")})`),
    fc.tuple(tie("expression"), oneOf(["*", "+", "?", "+?", "{2}"])).map(([inner, times]) => `(?:${inner})${times}`),
    fc.tuple(oneOf(["i", "s", "m"]), tie("expression")).map(([flag, inner]) => `(?${flag}:${inner})`),
  ),
}));
const sample = (arbitrary, numRuns) => fc.sample(fc.noBias(arbitrary), { seed, numRuns });
const longer = (texts) => texts.flatMap((text) => Array.from("akK\u212a-\n", (letter) => text + letter));
const TEXTS = [[""], longer([""]), longer(longer([""])), longer(longer(longer([""])))].flat();

test("between random expressions, a witness is one, and a proof has no counterexample", () => {
  const patterns = sample(expression, count).map((source) => ({
    source,
    takes: TEXTS.map((text) => matches(text, source)),
  }));
  let proofs = 0;
  for (const narrow of patterns) {
    for (const wide of patterns.filter(({ source }) => source !== narrow.source)) {
      const found = between(narrow.source, wide.source);
      const isRight =
        found === "none"
          ? narrow.takes.every((takes, index) => !takes || wide.takes[index])
          : matches(found.text, narrow.source) && !matches(found.text, wide.source);
      if (!isRight) expect.fail(JSON.stringify([narrow.source, wide.source, found]));
      if (found === "none") proofs++;
    }
  }
  expect(proofs).toBeGreaterThan(count);
});

/** The places of the characters that are left when expressions are redacted in turn. */
function shownOf(text, patterns) {
  let units = text.split("").map((unit, place) => ({ unit, place }));
  for (const pattern of patterns) {
    const matcher = pattern.matcher(units.map(({ unit }) => unit).join(""));
    const spans = [];
    while (matcher.find()) if (matcher.end() > matcher.start()) spans.unshift([matcher.start(), matcher.end()]);
    const replacement = Array.from("[redacted]", (unit) => ({ unit }));
    for (const [start, end] of spans) units = units.toSpliced(start, end - start, ...replacement);
  }
  return units.flatMap(({ place }) => place ?? []);
}

test("between random lists of redactions, a leak is one, and a proof has no counterexample", () => {
  const seen = { leaks: 0, proofs: 0 };
  for (const [first, second, third] of sample(fc.tuple(expression, expression, expression), count)) {
    for (const lists of [
      [[first], [second]],
      [[first], [second, first]],
      [[first], [`${first}|${third}`]],
      [
        [first, second],
        [second, first],
      ],
    ]) {
      const [old, now] = lists.map((list) => list.map((pattern) => RE2JS.compile(pattern)));
      const leaks = (text) => shownOf(text, now).some((place) => !shownOf(text, old).includes(place));
      const found = leakedText(...lists);
      if (found === "none" ? TEXTS.some(leaks) : !leaks(found.text)) expect.fail(JSON.stringify([lists, found]));
      seen[found === "none" ? "proofs" : "leaks"]++;
    }
  }
  expect(Math.min(seen.leaks, seen.proofs)).toBeGreaterThan(count / 2);
});
