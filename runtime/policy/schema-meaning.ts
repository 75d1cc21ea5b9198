import { isObject } from "../json/types.js";

const PROSE = new Set(["description", "title", "examples", "$comment"]);
const SCHEMAS_BY_NAME = new Set([
  "properties",
  "patternProperties",
  "dependentSchemas",
  "dependencies",
  "$defs",
  "definitions",
]);
const DATA = new Set(["const", "default", "enum", "dependentRequired"]);

/** A JSON Schema without its prose, and with `required` sorted: what the policy version covers, so it must not change. */
export function schemaMeaning(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(schemaMeaning);
  if (!isObject(schema)) return schema;
  const kept = Object.entries(schema).filter(([keyword]) => !PROSE.has(keyword));
  return Object.fromEntries(kept.map(([keyword, value]) => [keyword, keywordMeaning(keyword, value)]));
}

function keywordMeaning(keyword: string, value: unknown): unknown {
  if (DATA.has(keyword)) return value;
  if (keyword === "required" && Array.isArray(value)) return value.toSorted();
  if (!SCHEMAS_BY_NAME.has(keyword) || !isObject(value)) return schemaMeaning(value);
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, schemaMeaning(member)]));
}
