import { randomUUID } from "node:crypto";
import type { Facts, Finding, Recorder } from "../audit/recorder.js";
import type { Headers } from "../channel/channel.js";
import type { Identity } from "../edge/identity.js";
import { messageOf } from "../environment.js";
import { andThen, type Eventually } from "../eventually.js";
import { canonicalJson } from "../json/canonical.js";
import { isObject, type Members } from "../json/types.js";
import { checkArguments } from "../policy/arguments.js";
import type { Oracles, Permit } from "../policy/decision.js";
import { CallOracles, type CheckUnavailable, type Evaluate } from "../policy/oracles.js";
import type { Persona } from "../policy/principals.js";
import { phrase } from "../policy/questions.js";
import type { CallMethod, GuardedRoute } from "../policy/routes.js";
import { admit, type Rulebook, scopeRefusal, settle, type Trial } from "../policy/rulebook.js";
import { callDigest } from "../protocol/assertion-claims.js";
import { mirroredHeaders } from "../protocol/header-values.js";
import type { Question } from "../protocol/outcomes.js";
import { isRefusal, type Refusal, refuse } from "../protocol/refusal.js";
import { ERROR } from "../protocol/revisions.js";
import type { Services } from "../services.js";
import { STORE_UNAVAILABLE, StoreUnavailable } from "../store/store.js";
import type { Resumption } from "../upstream/connection.js";
import type { Call } from "./call.js";
import { Consent, type Matter } from "./consent.js";
import { countCall } from "./rate-limits.js";

/** A request for an upstream, built afresh from what was checked. */
export interface Errand {
  /** That of the call's decision record. */
  readonly id: string;
  readonly identity: Identity;
  readonly persona: Persona;
  readonly upstream: string;
  readonly method: string;
  readonly params: Members;
  readonly route?: GuardedRoute;
  readonly paramHeaders?: Headers;
  readonly resumption?: Resumption;
  /** The digest of the call, if its user has confirmed it or the catalog has approved it ahead. */
  readonly confirmed?: string;
}

const RECORDED: unique symbol = Symbol("recorded");

/** An errand whose decision record has been written. Only this file can make one, and an upstream takes nothing else. */
export interface Allowed extends Errand {
  readonly [RECORDED]: true;
}

export interface CheckpointParts {
  readonly services: Services;
  readonly rulebook: Rulebook;
  readonly recorder: Recorder;
  readonly evaluate: Evaluate;
  readonly inFlightLimit: number;
}

/** Seals a question that comes back from a call. */
export type Relay = (question: Question) => Promise<Question>;

/** A call that lacks only its record. `release` follows, whether it is sent or not. */
export interface ReadyCall<Value> {
  send(allowed: Allowed, relay?: Relay): Promise<Value>;
  release(): void;
}

/** Gets an upstream ready for a call, or says why the call cannot be sent. */
export type Connect<Value> = (errand: Errand) => Eventually<ReadyCall<Value> | Refusal>;

interface Screened {
  readonly route: GuardedRoute;
  readonly trials: readonly Trial[];
}

/** The steps of one call, from its grant to its record. A gateway and a protected server both run them. */
export class Checkpoint {
  readonly #parts: CheckpointParts;
  readonly #consent: Consent;

  constructor(parts: CheckpointParts) {
    this.#parts = parts;
    this.#consent = new Consent(parts.services);
  }

  /** Decides a tool call, a prompt or a read, and if it is allowed carries it out. */
  decide<Value>(call: Call, connect: Connect<Value>): Promise<Value | Question | Refusal> {
    const facts: Facts = { identity: call.identity, method: call.recordAs ?? call.method, trace: call.trace };
    const screened = this.#screen(call, facts);
    if (isRefusal(screened)) return this.#parts.recorder.refuse(facts, screened);
    return this.#withRoom(call, facts, screened.route, () =>
      andThen(settle(screened.trials, this.oraclesFor(call.identity)), (settled) =>
        isRefusal(settled)
          ? this.#parts.recorder.refuse(facts, settled)
          : this.#conclude(call, facts, screened.route, settled, connect),
      ),
    );
  }

  /** Counts and records a request that has no policy of its own, such as a list, and that its caller has decided. */
  pass<Value>(
    call: Call,
    facts: Facts,
    request: Omit<Errand, "id" | "identity">,
    connect: Connect<Value>,
  ): Promise<Value | Refusal> {
    const errand = { id: randomUUID(), identity: call.identity, ...request };
    return this.#withRoom(call, facts, undefined, () =>
      this.#carryOut({ ...facts, ...errand }, { decision: "allow", rules: [] }, errand, connect),
    );
  }

  oraclesFor({ token }: Identity): Oracles {
    return new CallOracles({ evaluate: this.#parts.evaluate, issuer: token.issuer, onFailure: this.#logFailure });
  }

  readonly #logFailure = ({ rule, cause }: CheckUnavailable): void => {
    this.#parts.services.log.error({ rule, cause: messageOf(cause) }, "A check could not be made.");
  };

  /** Grant, headers, schema and scopes: the steps that need no input or output. */
  #screen(call: Call, facts: Facts): Screened | Refusal {
    const { rulebook, services } = this.#parts;
    const { params, exactParams, identity } = call;
    const method = call.method as CallMethod;
    const isRead = method === "resources/read";
    const name = isRead ? params.uri : params.name;
    if (typeof name !== "string")
      return refuse("malformed", `${method} needs a ${isRead ? "uri" : "name"}.`, { code: ERROR.invalidParams });
    const args = isRead ? { uri: name } : (params.arguments ?? {});
    const exactArgs = isRead || params === exactParams ? args : (exactParams.arguments ?? args);
    facts.name = name;
    facts.route = rulebook.routes.find(method, name);
    facts.args = isObject(exactArgs) ? exactArgs : {};
    facts.argsDigest = services.secret.digest(canonicalJson(exactArgs));
    const route = admit(facts.route, identity.principal, method, name);
    if (isRefusal(route)) return route;
    if (!isObject(args)) return refuse("invalid_arguments", "Invalid arguments: they must be an object.");
    const refusal =
      (route.paramHeaders && call.checkParamHeaders?.(route.paramHeaders, facts.args)) ??
      checkArguments(route, args, facts.args);
    if (refusal) return refusal;
    const trials = rulebook.tryPersonas(route, identity.principal, name, args);
    return scopeRefusal(trials, identity.principal) ?? { route, trials };
  }

  /** Runs `work` if the caller's limits have room, and holds one of its calls in flight meanwhile. */
  async #withRoom<Value>(
    call: Call,
    facts: Facts,
    route: GuardedRoute | undefined,
    work: () => Eventually<Value>,
  ): Promise<Value | Refusal> {
    const { services, recorder, inFlightLimit } = this.#parts;
    const { identity } = call;
    if (!services.inFlight.take(identity.key, inFlightLimit)) {
      return recorder.refuse(
        facts,
        refuse("rate_limited", `This caller has ${inFlightLimit} calls in flight. Wait for one to finish.`),
      );
    }
    try {
      const counting = call.isRepeat ? undefined : countCall(services.store, identity, route);
      return await andThen(
        counting,
        (limited): Eventually<Value | Refusal> => (limited ? recorder.refuse(facts, limited) : work()),
      );
    } catch (error) {
      if (!(error instanceof StoreUnavailable)) throw error;
      return await recorder.refuse(facts, STORE_UNAVAILABLE);
    } finally {
      services.inFlight.release(identity.key);
    }
  }

  /** Confirmation and the record. */
  async #conclude<Value>(
    call: Call,
    facts: Facts,
    route: GuardedRoute,
    { persona, decision }: Trial<Permit>,
    connect: Connect<Value>,
  ): Promise<Value | Question | Refusal> {
    const { recorder } = this.#parts;
    const { identity, method } = call;
    const { rules, set, confirm = [] } = decision;
    const name = facts.name as string;
    const args = set ? { ...facts.args, ...set } : (facts.args as Members);
    facts.persona = persona;
    facts.args = args;

    let confirmation: Finding["confirmation"];
    if (confirm.length > 0)
      confirmation = identity.principal.client.preapproved.includes(name) ? "preapproved" : "user";
    const confirmed = confirmation && callDigest(route.upstreamName, args);
    // A gateway before this server may have asked the user already.
    const mustAsk = confirmation === "user" && identity.confirmed !== confirmed;
    const matter = (): Matter => ({
      binding: [
        identity.key,
        method,
        name,
        facts.argsDigest as string,
        canonicalJson(set),
        recorder.policyVersion,
        recorder.configVersion,
      ],
      question: mustAsk ? phrase(name, confirm, args) : undefined,
    });
    const cleared =
      mustAsk || call.params.requestState !== undefined ? await this.#consent.clear(call, matter()) : undefined;
    if (isRefusal(cleared)) return recorder.refuse(facts, { ...cleared, rules });
    if (cleared?.kind === "question") {
      const id = await recorder.record(facts, { decision: "confirm", reason: "confirmation_required", rules });
      return typeof id === "string" ? cleared : id;
    }

    facts.id = randomUUID();
    const errand: Errand = {
      id: facts.id,
      identity,
      persona,
      upstream: route.upstream,
      method,
      params: method === "resources/read" ? args : { name: route.upstreamName, arguments: args },
      route,
      paramHeaders: route.paramHeaders && mirroredHeaders(route.paramHeaders, args),
      confirmed,
      resumption: cleared?.resumption,
    };
    const relay: Relay = (question) => this.#consent.relay(question, matter());
    return await this.#carryOut(facts, { decision: "allow", rules, confirmation }, errand, connect, relay);
  }

  /** The upstream is got ready first, so that a call which cannot be sent is not recorded as allowed. */
  async #carryOut<Value>(
    facts: Facts,
    finding: Finding,
    errand: Errand,
    connect: Connect<Value>,
    relay?: Relay,
  ): Promise<Value | Refusal> {
    const { recorder } = this.#parts;
    const ready = await connect(errand);
    if (isRefusal(ready)) return recorder.refuse(facts, { ...ready, rules: finding.rules });
    try {
      const id = await recorder.record(facts, finding);
      return typeof id === "string" ? await ready.send({ [RECORDED]: true, ...errand }, relay) : id;
    } finally {
      ready.release();
    }
  }
}
