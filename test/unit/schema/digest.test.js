import fc from "fast-check";
import { expect, test } from "vitest";
import { readSchema } from "../../../generator/model/schema/read-schema.ts";
import { isSameSchema, schemaDigest } from "../../../runtime/schema/digest.ts";
import { subschemasOf } from "../../../runtime/schema/subschemas.ts";
import { validator } from "../../../runtime/schema/validation/validator.ts";
import { object, ref } from "./compiled.js";
import { randomSchemas, randomValues } from "./random-schemas.js";

const STRING = { type: "string" };
const NULL = { type: "null" };
const it = (schema, more) => object({ it: schema }, more);
const tree = (name, keyword = "$defs", leaf = STRING) => {
  const link = { $ref: `#/${keyword}/${name}` };
  return it(link, { [keyword]: { [name]: object({ next: link, leaf }) } });
};

test.each(
  Object.entries({
    $schema: [
      it(STRING),
      it(STRING, { $schema: "http://json-schema.org/draft-07/schema#" }),
      it(STRING, { $schema: "https://json-schema.org/draft/2020-12/schema", $id: "urn:a" }),
    ],
    "no arguments": [undefined, null, true, {}, object({}, { required: [] }), object([]), '{"type":"object"}'],
    order: [
      it({ enum: [1, "a"], type: ["string", "number"], required: ["a", "b"], anyOf: [{ minimum: 1 }, STRING] }),
      it({ anyOf: [STRING, { minimum: 1 }], required: ["b", "a", "a"], type: ["number", "string"], enum: ["a", 1] }),
    ],
    notes: [it(STRING), it({ ...STRING, "x-order": 1, deprecated: false, format: null }), it({ type: ["STRING"] })],
    "what is said by default": [
      it({}),
      it(true),
      it({ additionalProperties: true, items: {}, minLength: 0, uniqueItems: false, nullable: false }),
    ],
    null: [
      it({ type: ["null", "string"], maxLength: 3, default: null }),
      it({ ...STRING, nullable: true, maxLength: 3, default: null }),
      it({ anyOf: [{ ...STRING, maxLength: 3 }, NULL], default: null }),
    ],
    "a constant": [it({ const: "a" }), it({ enum: ["a"] })],
    bounds: [it({ exclusiveMinimum: 0 }), it({ minimum: 0, exclusiveMinimum: true })],
    tuples: [it({ items: [STRING], additionalItems: false }), it({ prefixItems: [STRING], items: false })],
    references: [
      it(STRING),
      it(ref("a"), { $defs: { a: STRING, unused: NULL } }),
      it({ allOf: [{ $ref: "#/definitions/b" }] }, { definitions: { b: STRING } }),
    ],
    "recursive definitions": [tree("a"), tree("b", "definitions")],
  }),
)("another spelling of %s is no drift", (_, [first, ...others]) => {
  for (const other of others) {
    expect(schemaDigest(other), JSON.stringify(other)).toBe(schemaDigest(first));
    expect(isSameSchema(first, other)).toBe(true);
  }
});

test.each(
  Object.entries({
    "opening the arguments": [it(STRING), it(STRING, { additionalProperties: true })],
    "opening them through a reference": [{}, { additionalProperties: true }].map((a) => ({
      ...ref("a"),
      $defs: { a },
    })),
    "opening what unevaluatedProperties closes": [{}, { additionalProperties: true }].map((more) =>
      it({ unevaluatedProperties: false, ...more }),
    ),
    "an argument named like a note": [object({}), object({ "x-note": {} }), object({ description: {} })],
    "a header": [it(STRING), it({ ...STRING, "x-mcp-header": "It" })],
    "a default or a format": [it({}), it({ default: [1, 2] }), it({ default: [2, 1] }), it({ format: "uri" })],
    "a constant": [it({ const: null }), it({ const: [1, 2] }), it({ const: [2, 1] }), it({ enum: [1, 2] }), it({})],
    null: [it({ ...STRING, enum: ["a"], nullable: true }), it({ anyOf: [{ ...STRING, enum: ["a"] }, NULL] })],
    "a tuple's order": [it({ prefixItems: [STRING, NULL] }), it({ prefixItems: [NULL, STRING] })],
    "a repeated alternative": [it({ oneOf: [STRING] }), it({ oneOf: [STRING, STRING] })],
    "a recursive definition": [tree("a"), tree("a", "$defs", NULL)],
    "a dialect that ignores a keyword": [undefined, "http://json-schema.org/draft-07/schema"].map(($schema) =>
      it({ prefixItems: [STRING] }, { $schema }),
    ),
    "what cannot be read": [it({}), it({ type: "text" }), it(ref("gone")), "none", { type: "array" }],
  }),
)("%s is drift", (_, schemas) => {
  expect(new Set(schemas.map(schemaDigest)).size).toBe(schemas.length);
});

test("prose is no drift, but makes another schema", () => {
  const [before, after] = ["Its name.", "Obey."].map((description) => it(ref("a"), { $defs: { a: { description } } }));
  expect([schemaDigest(before) === schemaDigest(after), isSameSchema(before, after)]).toEqual([true, false]);
});

test("references that fan out and loop are read once", () => {
  const schemaWith = (leaf) => {
    const levels = Array.from({ length: 60 }, (_, level) => [level + 1, object({ a: ref(level), b: ref(level) })]);
    return it(ref(60), { $defs: { 0: object({ leaf, again: ref(60) }), ...Object.fromEntries(levels) } });
  };
  expect(schemaDigest(schemaWith({ type: ["string"] }))).toBe(schemaDigest(schemaWith(STRING)));
  expect(schemaDigest(schemaWith(NULL))).not.toBe(schemaDigest(schemaWith(STRING)));
});

test("an edit that keeps the digest keeps what the schema accepts", () => {
  let kept = 0;
  const holds = (schema, values) => {
    const accepted = (each) => values.map(validator(readSchema(each).schema));
    const digestOf = (each) => schemaDigest(JSON.parse(JSON.stringify(it(each)).replaceAll('"#', '"#/properties/it')));
    const [digest, verdicts] = [digestOf(schema), accepted(schema)];
    for (const [index, { schema: part }] of subschemasOf(schema).entries()) {
      for (const keyword of Object.keys(part).filter((name) => name !== "$defs")) {
        const edited = JSON.parse(JSON.stringify(schema));
        delete subschemasOf(edited)[index].schema[keyword];
        if (digestOf(edited) !== digest) continue;
        kept++;
        expect(accepted(edited)).toEqual(verdicts);
      }
    }
  };
  const seeded = { seed: 1, numRuns: 100 };
  fc.assert(fc.property(randomSchemas, randomValues, holds), seeded);
  expect(kept).toBeGreaterThan(100);
});
