import type { Facts } from "../audit/recorder.js";
import type { Gatehouse } from "../gatehouse.js";
import { RawJson } from "../json/exact.js";
import { asObjectIfEmpty, isObject, type Members, ownMember } from "../json/types.js";
import { lacksScopes } from "../policy/decision.js";
import type { Persona, Principal } from "../policy/principals.js";
import { loosely } from "../policy/resource-uris.js";
import type { GuardedRoute, Route } from "../policy/routes.js";
import { precision } from "../policy/routing-table.js";
import { admit, scopeRefusal } from "../policy/rulebook.js";
import { type Outcome, result } from "../protocol/outcomes.js";
import { isRefusal, type Refusal, refuse } from "../protocol/refusal.js";
import { ERROR } from "../protocol/revisions.js";
import type { Call } from "./call.js";
import type { Forwarder } from "./forwarder.js";
import { holdsScopes, routesBehind } from "./visibility.js";

const MALFORMED = refuse("malformed", "completion/complete needs a ref, and an argument with a name and a value.", {
  code: ERROR.invalidParams,
});

const NOTHING = result({ completion: { values: [] } });

/** The item that a completion refers to. */
interface Referent {
  readonly route: GuardedRoute;
  /** A name or a URI by which the caller is granted it. */
  readonly grantedAs: string;
  readonly ref: Members;
  /** Whether some values may be ones that the caller must not use. */
  readonly isRestricted: boolean;
}

function promptReferent(name: string, principal: Principal, { rulebook }: Gatehouse): Referent | Refusal {
  const route = admit(rulebook.routes.find("prompts/get", name), principal, "prompts/get", name);
  return isRefusal(route)
    ? route
    : { route, grantedAs: name, ref: { type: "ref/prompt", name: route.upstreamName }, isRestricted: route.hasChecks };
}

/** Whether some URI that the template can produce may fall under another entry, or be taken back from the caller. */
function hasExceptions(
  template: string,
  own: Route,
  { client }: Principal,
  { rulebook, definition }: Gatehouse,
): boolean {
  const entries = rulebook.routes
    .all("resources/read")
    .filter((route) => route !== own && (!route.policy || precision(route) >= precision(own)));
  const grantors = [client, ...definition.access.roles.filter(({ name }) => client.roles.includes(name))];
  const patterns = [...entries.map(({ name }) => name), ...grantors.flatMap((each) => each.exceptResources ?? [])];
  const start = loosely(template.replace(/\{.*/s, ""));
  return patterns.map(loosely).some((pattern) => {
    const [fixed = "", ...rest] = pattern.split("*");
    return fixed.startsWith(start) || (rest.length > 0 && start.startsWith(fixed));
  });
}

function resourceReferent(uri: string, principal: Principal, gatehouse: Gatehouse): Referent | Refusal {
  const { rulebook, definition } = gatehouse;
  const ref = { type: "ref/resource", uri };
  const direct = admit(rulebook.routes.find("resources/read", uri), principal, "resources/read", uri);
  const template = definition.resourceTemplates.find(({ listing }) => listing.uriTemplate === uri);
  const [behind, sample] = (template && routesBehind(template, principal, rulebook)[0]) ?? [];
  // A template that reaches past the caller's entries or grants would complete to URIs that it may not read.
  if (isRefusal(direct))
    return behind && sample ? { route: behind, grantedAs: sample, ref, isRestricted: true } : direct;
  return {
    route: direct,
    grantedAs: uri,
    ref,
    isRestricted: direct.hasChecks || hasExceptions(uri, direct, principal, gatehouse),
  };
}

function referentOf(ref: unknown, facts: Facts, principal: Principal, gatehouse: Gatehouse): Referent | Refusal {
  const type = ownMember(ref, "type");
  const name = ownMember(ref, type === "ref/prompt" ? "name" : "uri");
  if (typeof name !== "string" || (type !== "ref/prompt" && type !== "ref/resource")) return MALFORMED;
  facts.name = name;
  return (type === "ref/prompt" ? promptReferent : resourceReferent)(name, principal, gatehouse);
}

/** `completion/complete`. An item with checks completes to nothing, since its suggestions could name another tenant's things. */
export async function complete(call: Call, gatehouse: Gatehouse, forwarder: Forwarder): Promise<Outcome> {
  const { identity, method, params, trace } = call;
  const { principal } = identity;
  const { recorder, checkpoint } = gatehouse;
  const facts: Facts = { identity, method, trace };
  const argument = { name: ownMember(params.argument, "name"), value: ownMember(params.argument, "value") };
  const known = asObjectIfEmpty(ownMember(params.context, "arguments") ?? {});
  const isWellFormed =
    !(params.context instanceof RawJson) &&
    isObject(known) &&
    [...Object.values(argument), ...Object.values(known)].every((text) => typeof text === "string");
  const referent = isWellFormed ? referentOf(params.ref, facts, principal, gatehouse) : MALFORMED;
  if (isRefusal(referent)) return recorder.refuse(facts, referent);

  const { route, grantedAs, ref, isRestricted } = referent;
  const persona = principal.personas.find(({ isGranted }) => isGranted(route.method, grantedAs)) as Persona;
  facts.route = route;
  const lacking = holdsScopes(principal, route)
    ? undefined
    : scopeRefusal([{ persona, decision: lacksScopes(route.scopes) }], principal);
  if (lacking) return recorder.refuse(facts, lacking);
  const context = params.context === undefined ? undefined : { arguments: known };
  const request = { persona, upstream: route.upstream, method, params: { ref, argument, context }, route };
  const outcome = await checkpoint.pass(call, facts, request, persona.grantOf(route.method, grantedAs), (errand) =>
    isRestricted ? { send: async () => NOTHING, release: () => {} } : forwarder.connect(errand, call),
  );
  // The gateway offers completion for all its upstreams, also for those that have none.
  return outcome.kind === "error" && outcome.error.code === ERROR.methodNotFound ? NOTHING : outcome;
}
