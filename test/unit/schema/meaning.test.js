import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { policyVersionOf } from "../../../generator/emit/policy-version.ts";
import { planSuites } from "../../../generator/evidence/plan.ts";
import { readInputSchema, readSchema } from "../../../generator/model/schema/read-schema.ts";
import { validator } from "../../../runtime/schema/validation/validator.ts";
import { testsOf } from "../../support/evidence.js";
import { judgesOf, modelWith, object, ref } from "./compiled.js";
import { randomSchemas, randomValues } from "./random-schemas.js";

const STRING = { type: "string" };
const INTEGER = { type: "integer" };
const DRAFT_04 = { $schema: "http://json-schema.org/draft-04/schema#" };
const DRAFT_07 = { $schema: "http://json-schema.org/draft-07/schema#" };
const ID = { $defs: { id: INTEGER } };
const proto = (value) => JSON.parse(`{"__proto__":${JSON.stringify(value)}}`);

/** An argument's schema, values that fit it, values that do not, and more keywords for the outermost schema. */
const CASES = {
  cents: [{ multipleOf: 0.01 }, [19.99, 0.07, -4.35, 1e21, 0], [19.995, 1e-7, 0.1 + 0.2]],
  "a tiny multiple": [{ multipleOf: 1e-8 }, [1.00000003, 12391239123], [1.5e-8]],
  "a whole multiple": [{ multipleOf: 3 }, [9, 3e300], [1e300, 4.5, Infinity]],
  "a power of two as multiple": [{ multipleOf: 1024 }, [2 ** 60, -(2 ** 63)], [2 ** 60 + 256, 1000]],
  "a pattern": [{ pattern: "^\\S+$" }, ["one", 1], ["two\u00a0words"]],
  "patterns for names": [
    { patternProperties: { "^\\_\\S$": INTEGER }, additionalProperties: false, propertyNames: { pattern: "^..$" } },
    [{ "_😀": 1 }],
    [{ _a: "1" }, { "_\u00a0": 1 }],
  ],
  "lengths in code points": [{ minLength: 2, maxLength: 2 }, ["😀😀", "\ud83da"], ["😀"]],
  "a member named __proto__": [
    { properties: proto(INTEGER), required: ["__proto__"], additionalProperties: false },
    [proto(1)],
    [proto("1"), {}],
  ],
  "a member named constructor": [
    { properties: { toString: INTEGER }, required: ["constructor"] },
    [{ constructor: 1 }],
    [{}],
  ],
  "unique items": [
    { uniqueItems: true },
    [[1, "1", "=1", [1], { a: 1 }, { a: [1] }, ["a,b"], ["a", "b"], null, "null", [], {}]],
    [
      [0, -0],
      [
        { a: 1, b: [2] },
        { b: [2], a: 1 },
      ],
    ],
  ],
  "items that contains has seen": [{ contains: STRING, unevaluatedItems: INTEGER }, [["a", 1]], [["a", true]]],
  "properties that a failed branch has seen": [
    { anyOf: [object({ a: STRING }), object({ b: STRING })], unevaluatedProperties: false },
    [{ a: "", b: "" }],
    [{ a: "", b: 1 }],
  ],
  "a dynamic reference": [
    { $ref: "strings" },
    [["a"]],
    [[1]],
    {
      $defs: {
        list: { $id: "list", items: { $dynamicRef: "#item" }, $defs: { item: { $dynamicAnchor: "item" } } },
        strings: { $id: "strings", $ref: "list", $defs: { item: { $dynamicAnchor: "item", ...STRING } } },
      },
    },
  ],
  "draft-04 bounds": [
    { minimum: 0, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false },
    [1, 2],
    [0, 3],
    DRAFT_04,
  ],
  "draft-04 bounds, undeclared": [{ maximum: 2, exclusiveMaximum: true, exclusiveMinimum: true }, [-1], [2]],
  "a draft-04 id": [
    { $ref: "#n" },
    [1],
    ["1"],
    { ...DRAFT_04, id: "urn:a", definitions: { n: { id: "#n", ...INTEGER } } },
  ],
  "an id that is only a name": [{ id: "Page", items: ref("id") }, [[1]], [["1"]], ID],
  "nullable with a type": [{ ...STRING, nullable: true }, ["a", null], [1]],
  "nullable with a reference": [{ ...ref("id"), nullable: true }, [1, null], ["1"], ID],
  "nullable with allOf": [{ allOf: [ref("id")], nullable: true }, [1, null], ["1"], ID],
  "nullable with an enum": [{ enum: ["a"], nullable: true }, ["a", null], ["b"]],
  "nullable with a type and an enum": [{ ...STRING, enum: ["a"], nullable: true }, ["a"], [null]],
  "nullable: false": [{ enum: ["a"], nullable: false }, ["a"], [null]],
  "required on a property": [
    object({ a: { required: true }, b: { required: false } }, { required: false }),
    [{ a: 1 }],
    [{ b: 1 }],
  ],
  "a tuple": [{ items: [STRING], additionalItems: INTEGER }, [["a", 1]], [[1], ["a", "b"]]],
  "a reference into a tuple": [
    { items: [STRING, { $ref: "#/properties/it/items/0" }] },
    [["a", "b"]],
    [["a", 1]],
    DRAFT_07,
  ],
  dependencies: [{ dependencies: { a: ["b"], c: { required: ["d"] } } }, [{ a: 1, b: 1 }], [{ a: 1 }, { c: 1 }]],
  "a keyword that its dialect lacks": [{ type: "array", prefixItems: [STRING] }, [[1]], [1], DRAFT_07],
  "keywords beside a reference": [{ ...ref("id"), minimum: 1 }, [1], [0], { ...DRAFT_07, ...ID }],
  "OpenAPI components": [
    { $ref: "#/components/schemas/A B" },
    [1],
    [0.5],
    { components: { schemas: { "A B": INTEGER } } },
  ],
  "a schema pasted in with its definitions": [{ items: ref("id"), ...ID }, [[1]], [["1"]]],
  "a broken definition that nothing uses": [INTEGER, [1], ["1"], { $defs: { a: ref("gone"), b: { type: "text" } } }],
  "unknown keywords and formats": [{ ...STRING, format: "int-or-string", discriminator: {}, $async: true }, ["a"], [1]],
  "null keywords": [{ ...STRING, enum: null, const: null, pattern: null, format: null, items: null }, ["a"], [null]],
  "const: null": [{ const: null, default: null }, [null], ["a"]],
  "other type names": [{ type: ["STRING", "int", "Bool"] }, ["a", 1, true], [0.5, null]],
  "the type any": [{ type: "any", maxLength: 1 }, ["a", 1, null], ["ab"]],
  "numbers as text": [{ maxItems: "1" }, [[1]], [[1, 2]]],
  "PHP's maps and lists": [{ properties: [], required: { 1: "a" }, items: [] }, [{ a: 1 }], [{}]],
  "an empty enum": [{ enum: [] }, [], ["a", null]],
};

const schemasOf = (cases) => cases.map(([name, [it, , , more]]) => [name, object({ it }, more)]);
const judges = await judgesOf(Object.fromEntries(schemasOf(Object.entries(CASES))));

test.each(Object.entries(CASES))("a schema with %s", (name, [, fitting, others]) => {
  expect([...fitting, ...others].filter((it) => judges[name]({ it }) === "fits")).toEqual(fitting);
});

test("suites are planned for each of them", () => {
  const satisfiable = schemasOf(Object.entries(CASES).filter(([, [, fitting]]) => fitting.length > 0));
  const model = modelWith({ ...satisfiable.map(([, schema]) => ({ ...schema, required: ["it"] })) });
  const allowed = testsOf(planSuites(model)).filter((each) => each.case?.expect.decision === "allow");
  const verdicts = satisfiable.map(([name], index) => {
    const args = allowed.find((each) => each.case.tool === `docs__${index}`)?.case.args;
    return [name, args && judges[name](args)];
  });
  expect(verdicts.filter(([, verdict]) => verdict !== "fits")).toEqual([]);
});

test("clients are shown valid 2020-12, or the schema as it is written", () => {
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const { items } = modelWith({ ...schemasOf(Object.entries(CASES)).map(([, schema]) => schema) });
  const rewritten = items.filter(({ listing }) => listing.inputSchema.$schema !== DRAFT_07.$schema);
  expect(rewritten.filter(({ listing }) => !ajv.validateSchema(listing.inputSchema))).toEqual([]);
  const plain = { ...DRAFT_07, $id: "urn:a", ...object({ a: ref("id") }), $defs: { id: { $anchor: "id" } } };
  expect(modelWith({ plain }).items[0].listing.inputSchema).toEqual(plain);
});

test.each([
  "http://json-schema.org/draft-04/schema",
  "https://json-schema.org/draft-06/schema#",
  "http://json-schema.org/draft-07/hyper-schema#",
  "https://json-schema.org/draft/07/schema",
  "json-schema.org/draft-7/schema",
  "http://json-schema.org/draft/2019-09/schema#",
  "https://json-schema.org/draft-2020-12/schema",
  "http://json-schema.org/schema#",
  "https://spec.openapis.org/oas/3.1/dialect/base",
  "",
  null,
])("$schema may be %j", ($schema) => {
  expect(readInputSchema({ $schema, type: "object" })).toEqual({ schema: { type: "object" }, flaws: [] });
});

test.each([
  [object({ a: { minimum: "low" } }), "properties.a.minimum"],
  [object({ a: { anyOf: [] } }), "properties.a.anyOf"],
  [object({ a: { patternProperties: { "(": true } } }), '"("'],
  [object({ a: ref("a") }, { $defs: { a: { required: [1] } } }), "$defs.a.required"],
  [object({ a: { $ref: "#/properties/a" } }), "without end"],
  [{ allOf: [{ $ref: "#" }] }, "without end"],
  [{ $schema: "https://example.com/dialect" }, "dialect"],
  ["none", "no schema"],
  [7, "no schema"],
])("%j cannot be enforced", (schema, words) => {
  expect(readInputSchema(schema).flaws).toEqual([expect.objectContaining({ problem: expect.stringContaining(words) })]);
});

test("a reference to an argument that the gateway owns is kept, wherever that stands", async () => {
  const input = { allOf: [object({ a: { $anchor: "a", ...STRING } })], ...object({ b: { $ref: "#a" } }) };
  const { tool } = await judgesOf({ tool: input }, { hide: ["a"] });
  expect([{ b: "x" }, { b: 1 }, { a: "x" }].map((args) => tool(args) === "fits")).toEqual([true, false, false]);
});

test("the copy of an argument that the gateway owns is listed without its header", () => {
  const input = object({ a: { ...STRING, "x-mcp-header": "A" }, b: { $ref: "#/properties/a" } });
  const { listing } = modelWith({ input }, { hide: ["a"] }).items[0];
  expect(listing.inputSchema).toEqual(object({ b: ref("argument-a") }, { $defs: { "argument-a": STRING } }));
});

test("the policy version is that of the schema as it is written", () => {
  const it = { ...STRING, nullable: true, enum: ["b", "a"], pattern: "\\_", "x-note": 1 };
  expect(policyVersionOf(modelWith({ tool: object({ it }, DRAFT_07) }))).toBe(
    "sha256:e16851cc4122db34c96352c3345c0a3cc6d6fa4042be19c57c1f6315519df74d",
  );
});

describe("on random schemas", () => {
  const SEEDED = { seed: 1, numRuns: 300 };

  test("the validator agrees with Ajv", () => {
    const ajv = new Ajv2020({ strict: false, validateSchema: false, meta: false, ownProperties: true });
    const agrees = (schema, values) => {
      const [ours, theirs] = [validator(readSchema(schema).schema), ajv.compile(schema)];
      expect(values.filter((value) => ours(value))).toEqual(values.filter((value) => theirs(value)));
    };
    fc.assert(fc.property(randomSchemas, randomValues, agrees), SEEDED);
  });
});
