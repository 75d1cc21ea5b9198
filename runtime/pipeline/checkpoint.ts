import { randomUUID } from "node:crypto";
import type { Facts, Finding } from "../audit/recorder.js";
import type { Headers } from "../channel/channel.js";
import type { Identity } from "../edge/identity.js";
import { messageOf } from "../environment.js";
import { andThen, type Eventually } from "../eventually.js";
import { canonicalJson } from "../json/canonical.js";
import type { Members } from "../json/types.js";
import type { Grant } from "../policy/caller-grants.js";
import type { Oracles, Permit } from "../policy/decision.js";
import { CallOracles, type CheckUnavailable, type Evaluate } from "../policy/oracles.js";
import type { Persona } from "../policy/principals.js";
import type { GuardedRoute } from "../policy/routes.js";
import { settle, type Trial } from "../policy/rulebook.js";
import type { Question } from "../protocol/outcomes.js";
import { isRefusal, type Refusal, refuse } from "../protocol/refusal.js";
import type { Services } from "../services.js";
import { STORE_UNAVAILABLE, StoreUnavailable } from "../store/store.js";
import type { Resumption } from "../upstream/connection.js";
import type { Call } from "./call.js";
import { Consent, type Matter } from "./consent.js";
import { countCall } from "./rate-limits.js";
import { type Screened, type ScreenParts, screen } from "./screen.js";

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

export interface CheckpointParts extends ScreenParts {
  readonly services: Services;
  readonly evaluate: Evaluate;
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

/** The caller, the item and the arguments. */
function callKeyOf({ identity, method }: Call, { name = "", args }: Facts): string[] {
  return [identity.key, method, name, args?.digest ?? ""];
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
    const { recorder } = this.#parts;
    const facts: Facts = { identity: call.identity, method: call.recordAs ?? call.method, trace: call.trace };
    const deciding = andThen(screen(call, facts, this.#parts), (screened) => {
      if (isRefusal(screened)) return recorder.refuse(facts, screened);
      return this.#withRoom(call, facts, screened.route, (isCounted) =>
        andThen(settle(screened.trials, this.oraclesFor(call.identity)), (settled) =>
          isRefusal(settled)
            ? recorder.refuse(facts, settled)
            : this.#conclude(call, facts, screened, settled, isCounted, connect),
        ),
      );
    });
    return Promise.resolve(deciding);
  }

  /** Counts and records a request that has no policy of its own, such as a list, and that its caller has decided. */
  pass<Value>(
    call: Call,
    facts: Facts,
    request: Omit<Errand, "id" | "identity">,
    grant: Grant | undefined,
    connect: Connect<Value>,
  ): Promise<Value | Refusal> {
    const errand = { id: randomUUID(), identity: call.identity, ...request };
    return this.#withRoom(call, facts, undefined, () =>
      this.#carryOut({ ...facts, ...errand }, { decision: "allow", rules: [], grant }, errand, connect),
    );
  }

  oraclesFor({ token: { issuer }, principal: { attributeNames } }: Identity): Oracles {
    return new CallOracles({ evaluate: this.#parts.evaluate, issuer, attributeNames, onFailure: this.#logFailure });
  }

  readonly #logFailure = ({ rule, cause }: CheckUnavailable): void => {
    this.#parts.services.log.error({ rule, cause: messageOf(cause) }, "A check could not be made.");
  };

  /** Runs `work` if the caller's limits have room, and holds one of its calls in flight meanwhile. */
  async #withRoom<Value>(
    call: Call,
    facts: Facts,
    route: GuardedRoute | undefined,
    work: (isCounted: boolean) => Eventually<Value>,
  ): Promise<Value | Refusal> {
    const { services, recorder, limits } = this.#parts;
    const { identity } = call;
    if (!services.inFlight.take(identity.key, limits.inFlight)) {
      return recorder.refuse(
        facts,
        refuse("rate_limited", `This caller has ${limits.inFlight} calls in flight. Wait for one to finish.`),
      );
    }
    call.keepAlive?.();
    try {
      const { requestState } = call.params;
      const isFree =
        typeof requestState === "string" && (await this.#consent.takeFreeRound(requestState, callKeyOf(call, facts)));
      const isCounted = !call.isRepeat && !isFree;
      return await andThen(
        isCounted ? countCall(services.store, identity, route) : undefined,
        (limited): Eventually<Value | Refusal> => (limited ? recorder.refuse(facts, limited) : work(isCounted)),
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
    { route, examination }: Screened,
    { persona, decision }: Trial<Permit>,
    isCounted: boolean,
    connect: Connect<Value>,
  ): Promise<Value | Question | Refusal> {
    const { recorder } = this.#parts;
    const { identity, method } = call;
    const { rules, set } = decision;
    const name = facts.name as string;
    const prepared = examination.prepare(decision);
    facts.persona = persona;
    facts.args = prepared.recorded;

    const isPreapproved = identity.principal.client.preapproved.includes(name);
    const confirmation = prepared.confirmation && (isPreapproved ? "preapproved" : "user");
    const confirmed = prepared.confirmation?.digest;
    // A gateway before this server may have asked the user already.
    const mustAsk = confirmation === "user" && identity.confirmed !== confirmed;
    const matter = (): Matter => ({
      call: callKeyOf(call, facts),
      policy: [canonicalJson(set), recorder.policyVersion, recorder.configVersion],
      question: mustAsk ? prepared.confirmation?.question : undefined,
      isCounted,
    });
    const cleared =
      mustAsk || call.params.requestState !== undefined ? await this.#consent.clear(call, matter()) : undefined;
    if (isRefusal(cleared)) return recorder.refuse(facts, { ...cleared, rules });
    const grant = persona.grantOf(route.method, name);
    if (cleared?.kind === "question") {
      const id = await recorder.record(facts, { decision: "confirm", reason: "confirmation_required", rules, grant });
      return typeof id === "string" ? cleared : id;
    }

    facts.id = randomUUID();
    const errand: Errand = {
      id: facts.id,
      identity,
      persona,
      upstream: route.upstream,
      method,
      params: method === "resources/read" ? { uri: name } : { name: route.upstreamName, arguments: prepared.args },
      route,
      paramHeaders: prepared.paramHeaders,
      confirmed,
      resumption: cleared?.resumption,
    };
    const relay: Relay = (question) => this.#consent.relay(question, matter(), cleared?.freeRounds ?? 0);
    return await this.#carryOut(facts, { decision: "allow", rules, confirmation, grant }, errand, connect, relay);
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
