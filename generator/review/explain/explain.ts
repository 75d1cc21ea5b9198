import { decider, type Ruling } from "../../../runtime/decide.js";
import type { Environment } from "../../../runtime/environment.js";
import type { ParsedJson } from "../../../runtime/json/parse.js";
import type { Members } from "../../../runtime/json/types.js";
import { acceptArguments } from "../../../runtime/policy/accept-arguments.js";
import type { CallerClaims } from "../../../runtime/policy/caller.js";
import { CallOracles, type Given } from "../../../runtime/policy/oracles.js";
import { Rulebook } from "../../../runtime/policy/rulebook.js";
import { loadDefinition, loadHooks } from "../../emit/load.js";
import { METHODS } from "../../emit/route-facts.js";
import { testEnvironment } from "../../evidence/reading/environment.js";
import { valueChecksOf } from "../../model/check-tree.js";
import type { Model } from "../../model/model.js";
import type { Item, ItemKind } from "../../model/policy.js";
import { entryFinder } from "../entries.js";
import { type Seat, seatsHeld } from "../seats.js";
import { argumentsStep, clientStep, entryStep, grantStep } from "./admission.js";
import { readGiven, requireVariables } from "./inputs.js";
import { type Call, RuleSteps } from "./rule-steps.js";
import { blocks, passIf, type Step } from "./step.js";
import { readToken } from "./token.js";

export interface Question {
  /** With a token, only the client that is expected. */
  readonly caller: CallerClaims;
  readonly token?: string;
  readonly kind: ItemKind;
  readonly name: string;
  readonly args: ParsedJson;
  readonly given: Members;
  readonly env: Environment;
}

export interface Explanation extends Ruling {
  readonly client: string;
  readonly kind: ItemKind;
  readonly name: string;
  /** For a token that is refused: the decision on a valid one with the same claims. */
  readonly withValidToken?: Ruling;
  readonly steps: readonly Step[];
}

/** An authorizer that is not stubbed gives no answer, since nothing here uses the network. */
function answersFor(item: Item | undefined, stubs: Members): { stubbed: Given; offline: Given } {
  const checks = item?.policy ? valueChecksOf(item.policy) : [];
  const idsOf = (...names: string[]): string[] =>
    checks.flatMap(({ id, operator }) => (names.includes(operator.name) ? id : []));
  const stubbed = item?.policy ? readGiven(stubs, idsOf("relation", "custom")) : {};
  return {
    stubbed,
    offline: { ...Object.fromEntries(idsOf("relation").map((id) => [id, "unavailable"])), ...stubbed },
  };
}

async function seatSteps(
  call: Call,
  name: string,
  seats: readonly Seat[],
  others: readonly Seat[],
  fit: Step,
): Promise<Step[]> {
  const grants = seats.map((seat) => grantStep(seat, call.item, name, others));
  const tried = seats.map(async (seat, index): Promise<Step[]> => {
    const grant = grants[index] as Step;
    // Rules are written for arguments that fit, and say nothing useful of a role that another outdoes.
    const goesOn = !blocks(fit) && (!blocks(grant) || grants.every(blocks));
    const rules = goesOn ? await new RuleSteps(call, seat).all() : [];
    if (seat.role === undefined) return [grant, fit, ...rules];
    const steps = [grant, fit, ...rules];
    const { attributes, at } = call.model.roles.get(seat.role) ?? {};
    return [
      {
        step: "role",
        id: seat.role,
        result: passIf(!steps.some(blocks)),
        text: "tried on its own",
        values: attributes,
        at,
        steps,
      },
    ];
  });
  return (await Promise.all(tried)).flat();
}

/** The gateway's decision on a call, and each step that leads to it. */
export async function explain(model: Model, question: Question): Promise<Explanation> {
  const { kind, name } = question;
  const method = METHODS[kind];
  const item = entryFinder(model)(method, name);
  const stated = { ...model.testEnv, ...question.env };
  requireVariables([item?.policy, question.token === undefined ? [] : [...model.issuers.values()]], stated);
  const env = { ...testEnvironment(model), ...stated };
  const { stubbed, offline } = answersFor(item, question.given);
  const definition = await loadDefinition(model);
  const rulebook = new Rulebook(definition, env);

  const token =
    question.token === undefined
      ? undefined
      : readToken(question.token, question.caller.client, model, definition, env);
  const { caller } = token ?? question;
  const principal = rulebook.principals.resolve(caller);
  const sent = kind === "resource" ? { value: { uri: name }, exact: { uri: name } } : question.args;
  let ruling = await decider(definition)(caller, name, sent.value, {
    env,
    method,
    issuer: token?.issuer,
    given: offline,
  });
  const steps = [
    ...(token ? [token.step] : []),
    clientStep(model, caller.client, principal),
    entryStep(model, kind, name, item),
  ];

  const route = rulebook.routes.find(method, name);
  if (principal && item?.policy && route?.policy) {
    const options = { isLenient: principal.client.lenient, maxDepth: model.gateway.limits.depth };
    const accepted = acceptArguments(route, sent, options);
    const { args, refusal: unfit } = accepted;
    // Only here are the numbers' own digits known.
    if (unfit && ruling.reason !== "not_granted")
      ruling = { decision: "deny", reason: unfit.reason, rules: [], message: unfit.message };
    const evaluate = () => Promise.reject(new Error("No authorizer is asked here"));
    const call = {
      model,
      item,
      args,
      env,
      hooks: await loadHooks(model),
      ask: new CallOracles({ evaluate, given: stubbed }),
    };
    const withAllRoles = seatsHeld(model, rulebook.principals.resolve({ ...caller, roles: principal.client.roles }));
    const seats = seatsHeld(model, principal);
    const others = withAllRoles.filter(({ role }) => !seats.some((seat) => seat.role === role));
    steps.push(...(await seatSteps(call, name, seats, others, argumentsStep(item, accepted))));
  }
  const refusal: Ruling | undefined = token?.problem
    ? { decision: "deny", reason: "invalid_token", rules: [], message: token.problem }
    : undefined;
  return { client: caller.client, kind, name, ...(refusal ?? ruling), withValidToken: refusal && ruling, steps };
}
