// What draft-03 to 2019-09 and OpenAPI 3.0 say in other words than 2020-12, whichever dialect a schema declares.
import { type Members, ownMember } from "../json/types.js";
import { CONSTRAINTS } from "./keywords.js";
import { listOf, membersOf } from "./subschemas.js";

export type Keywords = Map<string, unknown>;

function take(keywords: Keywords, keyword: string): unknown {
  const value = keywords.get(keyword);
  keywords.delete(keyword);
  return value;
}

function alsoRequire(keywords: Keywords, schema: unknown): void {
  keywords.set("allOf", [...listOf(keywords.get("allOf")), schema]);
}

/** Sets a keyword, or puts it under `allOf` if the schema has it already. */
function add(keywords: Keywords, keyword: string, value: unknown): void {
  if (keywords.has(keyword)) alsoRequire(keywords, { [keyword]: value });
  else keywords.set(keyword, value);
}

function exclusiveBounds(keywords: Keywords): void {
  for (const [exclusive, inclusive] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" })) {
    if (typeof keywords.get(exclusive) !== "boolean") continue;
    if (take(keywords, exclusive) && keywords.has(inclusive)) keywords.set(exclusive, take(keywords, inclusive));
  }
}

function tuples(keywords: Keywords): void {
  const rest = take(keywords, "additionalItems");
  if (!Array.isArray(keywords.get("items"))) return;
  const tuple = listOf(take(keywords, "items"));
  if (tuple.length > 0) add(keywords, "prefixItems", tuple);
  if (rest !== undefined) keywords.set("items", rest);
}

function dependencies(keywords: Keywords): void {
  const entries = Object.entries(membersOf(take(keywords, "dependencies")));
  const names = entries.filter(([, needed]) => Array.isArray(needed));
  const schemas = entries.filter(([, needed]) => !Array.isArray(needed));
  if (names.length > 0) add(keywords, "dependentRequired", Object.fromEntries(names));
  if (schemas.length > 0) add(keywords, "dependentSchemas", Object.fromEntries(schemas));
}

/** `required: true` on a property belongs in its parent's list. */
function requiredFlags(keywords: Keywords, written: Members): void {
  if (typeof keywords.get("required") === "boolean") keywords.delete("required");
  const flagged = Object.entries(membersOf(written.properties))
    .filter(([, property]) => ownMember(property, "required") === true)
    .map(([name]) => name);
  if (flagged.length > 0) keywords.set("required", [...new Set([...listOf(keywords.get("required")), ...flagged])]);
}

/** Beside `type` it adds a type, as OpenAPI 3.0.3 says. Generators also write it beside `$ref`, `allOf` or `enum` alone. */
function nullable(keywords: Keywords): void {
  if (take(keywords, "nullable") !== true) return;
  const constraints = [...keywords.keys()].filter((keyword) => CONSTRAINTS.has(keyword));
  if (keywords.has("type")) {
    keywords.set("type", [...new Set([keywords.get("type"), "null"].flat())]);
  } else if (constraints.length > 0) {
    const schema = Object.fromEntries(constraints.map((keyword) => [keyword, take(keywords, keyword)]));
    keywords.set("anyOf", [schema, { type: "null" }]);
  }
}

/** Rewrites one schema's own keywords, whose subschemas are rewritten already. */
export function updateKeywords(keywords: Keywords, written: Members): void {
  exclusiveBounds(keywords);
  tuples(keywords);
  dependencies(keywords);
  requiredFlags(keywords, written);
  for (const keyword of ["$dynamicRef", "$recursiveRef"]) {
    if (keywords.has(keyword)) add(keywords, "$ref", take(keywords, keyword));
  }
  // Nothing fits an empty list, and many validators refuse to read one.
  if (keywords.has("enum") && listOf(keywords.get("enum")).length === 0) {
    keywords.delete("enum");
    alsoRequire(keywords, false);
  }
  nullable(keywords);
}
