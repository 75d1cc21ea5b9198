import { unescape as percentDecode } from "node:querystring";
import { isObject, type JsonObject, type JsonValue, ownMember } from "../json/types.js";
import { holdsSchemas } from "./keywords.js";

export interface Subschema {
  readonly schema: unknown;
  /** The keys that lead to it from the root. */
  readonly pointer: readonly string[];
}

export const membersOf = (value: unknown): JsonObject => (isObject(value) ? (value as JsonObject) : {});

export const listOf = (value: unknown): readonly JsonValue[] => (Array.isArray(value) ? value : []);

/** A schema and all that stands where a schema should inside it. References are not followed. */
export function subschemasOf(schema: unknown, pointer: readonly string[] = [], found: Subschema[] = []): Subschema[] {
  found.push({ schema, pointer });
  for (const [keyword, value] of Object.entries(membersOf(schema))) {
    const held = holdsSchemas(keyword, value);
    if (held === "one") subschemasOf(value, [...pointer, keyword], found);
    for (const [key, member] of held === "several" ? Object.entries(value ?? {}) : []) {
      subschemasOf(member, [...pointer, keyword, key], found);
    }
  }
  return found;
}

/** The keys of a reference such as `#/$defs/a`, or `undefined` for any other kind. */
export function pointerOf(reference: unknown): string[] | undefined {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = percentDecode(reference).split("/").slice(1);
  return keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

export const escapeKey = (key: string): string => key.replaceAll("~", "~0").replaceAll("/", "~1");

/** The reverse of `pointerOf`. */
export function referenceTo(pointer: readonly string[]): string {
  const encode = (key: string): string => escapeKey(key).replace(/[^\w$~\p{Cs}]/gu, encodeURIComponent);
  return ["#", ...pointer.map(encode)].join("/");
}

/** What a reference such as `#/$defs/a` stands for inside `root`. A normalised schema has no other kind. */
export function resolveReference(root: unknown, reference: unknown): unknown {
  return pointerOf(reference)?.reduce((at, key) => (Array.isArray(at) ? at[Number(key)] : ownMember(at, key)), root);
}
