import { randomUUID } from "node:crypto";
import type { Identity, Stranger } from "../edge/identity.js";
import type { Members } from "../json/types.js";
import type { Persona } from "../policy/principals.js";
import type { Route } from "../policy/routes.js";
import { type Refusal, refuse } from "../protocol/refusal.js";
import type { TraceContext } from "../protocol/trace.js";
import type { Services } from "../services.js";
import { type DecisionRecord, RECORD_VERSION } from "./record.js";
import { asMembers, timestamp, type Who, whoText } from "./record-text.js";
import { recordable, resourcesOf } from "./resources.js";

/** What is known of a request. Each step adds what it learns. */
export interface Facts {
  /** The record's, where the log must name it before it is written. */
  id?: string;
  identity?: Identity;
  /** The bearer of a valid token whose OAuth client is not in the catalog. */
  stranger?: Stranger;
  method?: string;
  name?: string;
  trace?: TraceContext;
  route?: Route;
  upstream?: string;
  /** With every number's own digits, and with those that the gateway fills in once they are known. */
  args?: Members;
  argsDigest?: string;
  persona?: Persona;
}

export type Finding = Pick<DecisionRecord, "decision" | "reason" | "rule" | "rules" | "confirmation">;

/** Writes the decision records of one policy version. */
export class Recorder {
  readonly policyVersion: string;
  readonly configVersion: string;
  readonly #services: Services;
  readonly #versions: string;

  constructor(services: Services, policyVersion: string, configVersion: string) {
    this.#services = services;
    this.policyVersion = policyVersion;
    this.configVersion = configVersion;
    this.#versions = asMembers({ policy_version: policyVersion, config_version: configVersion });
  }

  /** The record's id once it is written. Otherwise the call must not go on. */
  async record(facts: Facts, finding: Finding): Promise<string | Refusal> {
    const id = facts.id ?? randomUUID();
    const isWritten = await this.#write(id, facts, finding);
    const { decision, reason = "" } = isWritten ? finding : { decision: "deny", reason: "audit_unavailable" };
    this.#services.observer?.decided(facts.route?.name ?? "", decision, reason);
    return isWritten ? id : refuse("audit_unavailable", "The call could not be recorded, so it was not made.");
  }

  /** The refusal, with its record's id. It stands also if the record cannot be written. */
  async refuse(facts: Facts, refusal: Refusal): Promise<Refusal> {
    const { reason, rule, rules = [] } = refusal;
    const { audit, observer } = this.#services;
    observer?.decided(facts.route?.name ?? "", "deny", reason);
    if (!facts.identity && !audit.admitsAnonymous(reason)) return refusal;
    const id = facts.id ?? randomUUID();
    await this.#write(id, facts, { decision: "deny", reason, rule, rules });
    return { ...refusal, id };
  }

  /** For a call that was allowed and recorded, and that its upstream then did not serve. */
  async fail(id: string, refusal: Refusal): Promise<Refusal> {
    await this.#services.audit.note("outcome", { id, reason: refusal.reason });
    return { ...refusal, id };
  }

  #write(id: string, facts: Facts, finding: Finding): Promise<boolean> {
    const { identity, route, args } = facts;
    const credential = identity?.credential;
    const particulars: Omit<DecisionRecord, keyof Who | "v" | "event" | "id" | "time" | `${string}_version`> = {
      method: facts.method && recordable(facts.method, credential),
      name: facts.name && recordable(facts.name, credential),
      upstream: facts.upstream ?? route?.upstream,
      resources: args && (route?.policy ? resourcesOf(route, args, credential) : {}),
      args_digest: facts.argsDigest,
      decision: finding.decision,
      reason: finding.reason,
      rule: finding.rule,
      rules: finding.rules,
      confirmation: finding.confirmation,
      trace_id: facts.trace?.traceparent.slice(3, 35),
    };
    // Most of a record is the same for all of a caller's calls, so that part is turned into text once.
    const start = `{"v":${RECORD_VERSION},"event":"decision","id":"${id}","time":"${timestamp()}"`;
    return this.#services.audit.write(`${start}${whoText(facts)}${asMembers(particulars)}${this.#versions}}`);
  }
}
