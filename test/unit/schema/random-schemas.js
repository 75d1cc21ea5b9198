import fc from "fast-check";

const members = (value) => fc.record({ a: value, b: value }, { requiredKeys: [], noNullPrototype: true });

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("", "a", "ab", 0, 1, 2.5, true, null),
    fc.array(tie("value"), { maxLength: 3 }),
    members(tie("value")),
  ),
}));

export const randomValues = fc.array(value, { minLength: 30, maxLength: 30 });

const type = fc.constantFrom("string", "number", "integer", "boolean", "array", "object", "null");
const each = (arbitrary, names) => names.split(" ").map((name) => arbitrary.map((value) => [name, value]));

const ASSERTIONS = [
  ...each(fc.oneof(type, fc.uniqueArray(type, { minLength: 1, maxLength: 3 })), "type type type"),
  ...each(fc.array(value, { minLength: 1, maxLength: 3 }), "enum"),
  ...each(value, "const"),
  ...each(fc.constantFrom(0, 1, 2), "minimum exclusiveMaximum minLength maxLength minItems maxItems maxProperties"),
  ...each(fc.subarray(["a", "b"]), "required"),
  ...each(members(fc.subarray(["a", "b"])), "dependentRequired"),
  ...each(fc.boolean(), "uniqueItems"),
  ...each(fc.constantFrom("^a", "b$"), "pattern"),
];

/** `mayRefer` is false where a reference could lead back to itself without reading any of the value. */
function schemas(depth, mayRefer) {
  const keywords = [
    ...ASSERTIONS,
    ...(mayRefer ? each(fc.constantFrom("#/$defs/a", "#/$defs/b"), "$ref $ref $ref") : []),
  ];
  if (depth > 0) {
    const [same, inner] = [mayRefer, true].map((may) =>
      fc.oneof(fc.boolean(), ...Array(5).fill(schemas(depth - 1, may))),
    );
    keywords.push(
      ...each(fc.array(same, { minLength: 1, maxLength: 3 }), "allOf anyOf anyOf oneOf"),
      ...each(same, "not if then else"),
      ...each(members(same), "dependentSchemas"),
      ...each(inner, "items additionalProperties propertyNames"),
      ...each(members(inner), "properties properties patternProperties"),
      ...each(fc.array(inner, { minLength: 1, maxLength: 2 }), "prefixItems"),
    );
  }
  return fc.array(fc.oneof(...keywords), { maxLength: 3 }).map(Object.fromEntries);
}

/** Schemas of 2020-12 with two definitions, which may be recursive. */
export const randomSchemas = fc
  .tuple(schemas(2, true), schemas(2, false), schemas(1, false))
  .map(([root, a, b]) => ({ ...root, $defs: { a, b } }));
