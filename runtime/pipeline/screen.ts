import type { Facts, Recorder } from "../audit/recorder.js";
import { andThen, type Eventually } from "../eventually.js";
import type { ParsedJson } from "../json/parse.js";
import { LARGE_BYTES, sizeUpTo } from "../json/size.js";
import type { Persona } from "../policy/principals.js";
import type { CallMethod, GuardedRoute } from "../policy/routes.js";
import { admit, type Rulebook, scopeRefusal, type Trial } from "../policy/rulebook.js";
import { isRefusal, type Refusal, refuse } from "../protocol/refusal.js";
import { ERROR } from "../protocol/revisions.js";
import { inTurn } from "../scheduler.js";
import type { Limits } from "../settings.js";
import type { Call } from "./call.js";
import { type Examination, recordedArguments } from "./examine.js";
import type { Examiner } from "./examiner.js";

export interface ScreenParts {
  readonly rulebook: Rulebook;
  readonly recorder: Recorder;
  readonly examiner: Examiner;
  readonly limits: Limits;
}

export interface Screened {
  readonly route: GuardedRoute;
  readonly trials: readonly Trial[];
  readonly examination: Examination;
}

/** Older clients write no arguments in these ways too. */
function isEmptyInOtherWords(args: unknown): boolean {
  return args === "" || (Array.isArray(args) && args.length === 0);
}

function argumentsOf({ method, params, exactParams, isModern }: Call, name: string): ParsedJson {
  const isNone = params.arguments === undefined || params.arguments === null;
  if (method !== "resources/read" && !isNone && (isModern || !isEmptyInOtherWords(params.arguments)))
    return { value: params.arguments, exact: exactParams.arguments };
  const value = method === "resources/read" ? { uri: name } : {};
  return { value, exact: value };
}

/** Grant, headers, schema and scopes: the steps before the rate limits. It adds what it learns to `facts`. */
export function screen(call: Call, facts: Facts, parts: ScreenParts): Eventually<Screened | Refusal> {
  const { rulebook, recorder, examiner, limits } = parts;
  const { params, identity, isFilled } = call;
  const { principal } = identity;
  const method = call.method as CallMethod;
  const isRead = method === "resources/read";
  const name = isRead ? params.uri : params.name;
  if (typeof name !== "string")
    return refuse("malformed", `${method} needs a ${isRead ? "uri" : "name"}.`, { code: ERROR.invalidParams });
  const sent = argumentsOf(call, name);
  const found = rulebook.routes.find(method, name);
  facts.name = name;
  facts.route = found;
  const route = admit(found, principal, method, name);
  if (isRefusal(route)) {
    if (sizeUpTo(sent.exact, LARGE_BYTES) >= LARGE_BYTES) return route;
    return inTurn(identity.key, () => {
      facts.args = recordedArguments(found?.policy && found, sent.exact, recorder.valuesFor(identity));
      return route;
    });
  }
  const personas = principal.personas.filter((persona) => persona.isGranted(method, name));
  const callers = personas.map(({ caller }) => caller);
  const isLenient = principal.client.lenient;
  const context = { name, callers, env: rulebook.env, isLenient, maxDepth: limits.depth, isFilled };
  return andThen(examiner.examine(route, sent, context, identity), (examination) => {
    if (isRefusal(examination)) return examination;
    const { recorded, mirrored, decisions } = examination;
    facts.args = recorded;
    const refusal =
      (route.paramHeaders && call.checkParamHeaders?.(route.paramHeaders, mirrored)) ?? examination.refusal;
    if (refusal) return refusal;
    const trials = decisions.map((decision, index) => ({ persona: personas[index] as Persona, decision }));
    return scopeRefusal(trials, principal) ?? { route, trials, examination };
  });
}
