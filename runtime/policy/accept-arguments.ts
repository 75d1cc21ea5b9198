import { rounded } from "../json/exact.js";
import type { ParsedJson } from "../json/parse.js";
import { isObject, type Members } from "../json/types.js";
import { type Refusal, refuse } from "../protocol/refusal.js";
import { checkArguments } from "./arguments.js";
import { mendArguments } from "./mend.js";
import type { GuardedRoute } from "./routes.js";

export interface ArgumentOptions {
  /** The client's `lenient`. */
  readonly isLenient?: boolean;
  /** `limits.depth`, which also holds for JSON that is parsed out of a string. */
  readonly maxDepth: number;
}

/** A call's arguments as the policy and the upstream get them. */
export interface CallArguments {
  /** With JavaScript's numbers. Empty if what was sent is no object. */
  readonly args: Members;
  /** With every number's own digits. */
  readonly exactArgs: Members;
  /** The paths of what was mended, if anything was. */
  readonly mended?: readonly string[];
  /** Why they do not fit, if they do not. */
  readonly refusal?: Refusal;
}

const NO_OBJECT = refuse("invalid_arguments", "Invalid arguments: they must be an object.");

const HINT = "The gateway mends such arguments for a client that has `lenient: true` in its catalog.";

function checked(route: GuardedRoute, { value, exact }: ParsedJson): CallArguments {
  if (!isObject(value)) return { args: {}, exactArgs: {}, refusal: NO_OBJECT };
  return { args: value, exactArgs: exact as Members, refusal: checkArguments(route, value, exact as Members) };
}

/** Validates arguments. A lenient client's are mended if they do not fit as they are, and then validated again. */
export function acceptArguments(route: GuardedRoute, sent: ParsedJson, options: ArgumentOptions): CallArguments {
  const asSent = checked(route, sent);
  const { refusal } = asSent;
  if (!refusal) return asSent;
  const { args, mended } = mendArguments(route, sent.exact, options.maxDepth);
  if (mended.length === 0) return asSent;
  const result = checked(route, { value: rounded(args), exact: args });
  if (options.isLenient) return { ...result, mended };
  return result.refusal ? asSent : { ...asSent, refusal: { ...refusal, message: `${refusal.message} ${HINT}` } };
}
