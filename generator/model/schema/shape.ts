import { isObject, type JsonObject, type JsonValue } from "../../../runtime/json/types.js";
import { TYPES } from "../../../runtime/schema/keywords.js";
import { listOf, membersOf } from "./subschemas.js";

/** What a schema allows at one place. It may be wider than the schema, never narrower. */
export interface Shape {
  /** JSON Schema's type names. With `number` comes `integer`. */
  readonly types: readonly string[];
  /** Every possible value, if they can be listed. */
  readonly values?: readonly JsonValue[];
  readonly min: number;
  readonly max: number;
  readonly default?: JsonValue;
  /** The members that the schema names, and those that it requires. */
  readonly members: readonly string[];
  readonly required: readonly string[];
  /** Whether the schema says that there may be other members. */
  readonly isOpen: boolean;
}

export const ANYTHING: Shape = {
  types: TYPES,
  min: -Infinity,
  max: Infinity,
  members: [],
  required: [],
  isOpen: false,
};
export const NOTHING: Shape = { ...ANYTHING, types: [], values: [], min: Infinity, max: -Infinity };

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : typeof value;
}

/** The possible values that are strings. */
export function spellingsOf({ values = [] }: Shape): string[] {
  return values.filter((value) => typeof value === "string");
}

const joined = <Entry>(left: readonly Entry[], right: readonly Entry[]): Entry[] => [...new Set([...left, ...right])];

function common<Entry>(left: readonly Entry[], right: readonly Entry[]): Entry[] {
  const others = new Set(right);
  // Lists and maps among possible values are kept, which only widens the shape.
  return left.filter((entry) => others.has(entry) || (typeof entry === "object" && entry !== null));
}

function declaredTypes(schema: JsonObject): readonly string[] {
  if (schema.type === undefined) return TYPES;
  const named = [schema.type].flat();
  return TYPES.filter((type) => named.includes(type) || (type === "integer" && named.includes("number")));
}

/** What a schema's own keywords say, without those that apply other schemas. */
export function ownShape(schema: JsonObject): Shape {
  const declared = declaredTypes(schema);
  const isListable = declared.every((type) => type === "boolean" || type === "null");
  const listed = schema.const !== undefined ? [schema.const] : (schema.enum ?? (isListable && [true, false, null]));
  const values = Array.isArray(listed) ? listed.filter((value) => declared.includes(typeOf(value))) : undefined;
  const bounds = (...limits: unknown[]): number[] => limits.filter((limit) => typeof limit === "number");
  const required = listOf(schema.required).map(String);
  const others = schema.additionalProperties ?? schema.unevaluatedProperties;
  return {
    types: values ? common(declared, values.map(typeOf)) : declared,
    values,
    min: Math.max(...bounds(schema.minimum, schema.exclusiveMinimum)),
    max: Math.min(...bounds(schema.maximum, schema.exclusiveMaximum)),
    default: schema.default,
    members: joined(Object.keys(membersOf(schema.properties)), required),
    required,
    isOpen: others === true || isObject(others),
  };
}

function described(left: Shape, right: Shape): Pick<Shape, "default" | "members" | "isOpen"> {
  return {
    default: left.default ?? right.default,
    members: joined(left.members, right.members),
    isOpen: left.isOpen || right.isOpen,
  };
}

export function both(left: Shape, right: Shape): Shape {
  return {
    ...described(left, right),
    types: common(left.types, right.types),
    values: left.values && right.values ? common(left.values, right.values) : (left.values ?? right.values),
    min: Math.max(left.min, right.min),
    max: Math.min(left.max, right.max),
    required: joined(left.required, right.required),
  };
}

export function either(left: Shape, right: Shape): Shape {
  return {
    ...described(left, right),
    types: joined(left.types, right.types),
    values: left.values && right.values && joined(left.values, right.values),
    min: Math.min(left.min, right.min),
    max: Math.max(left.max, right.max),
    required: left === NOTHING ? right.required : common(left.required, right.required),
  };
}
