import type { JsonObject } from "../../../runtime/json/types.js";
import { isUnset } from "../../../runtime/schema/forms.js";
import {
  CONSTRAINTS,
  DEFINITIONS,
  dialectNamed,
  HINTS,
  IDENTIFIERS,
  isTooNew,
  PROSE,
} from "../../../runtime/schema/keywords.js";
import { membersOf, subschemasOf } from "./subschemas.js";

const OTHER_ANNOTATIONS = ["$schema", "$vocabulary", "deprecated", "readOnly", "writeOnly", "contentSchema"];

export interface IgnoredKeyword {
  readonly pointer: readonly string[];
  /** The dialect's keywords, where this is none of them. Otherwise it lacks a value. */
  readonly known?: readonly string[];
}

/** The keys of a schema, as it is written, that look as if they restricted something and do not. */
export function ignoredKeywords(written: JsonObject): IgnoredKeyword[] {
  const dialect = dialectNamed(written.$schema) ?? "2020-12";
  const constraints = [...CONSTRAINTS.keys()].filter((keyword) => !isTooNew(keyword, dialect));
  const known = [...constraints, ...DEFINITIONS, ...IDENTIFIERS, ...PROSE, ...HINTS, ...OTHER_ANNOTATIONS];
  return subschemasOf(written).flatMap(({ schema, pointer }) =>
    Object.keys(membersOf(schema)).flatMap((keyword): IgnoredKeyword[] => {
      if (!known.includes(keyword)) return keyword.startsWith("x-") ? [] : [{ pointer: [...pointer, keyword], known }];
      const isBlank = CONSTRAINTS.has(keyword) && isUnset(membersOf(schema), keyword);
      return isBlank ? [{ pointer: [...pointer, keyword] }] : [];
    }),
  );
}
