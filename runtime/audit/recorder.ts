import { randomUUID } from "node:crypto";
import type { Identity, Stranger } from "../edge/identity.js";
import type { Persona } from "../policy/principals.js";
import type { Route } from "../policy/routes.js";
import { type Refusal, refuse } from "../protocol/refusal.js";
import type { TraceContext } from "../protocol/trace.js";
import type { Services } from "../services.js";
import { type DecisionRecord, RECORD_VERSION } from "./record.js";
import type { RecordSecrets } from "./record-secrets.js";
import { asMembers, timestamp } from "./record-text.js";
import { RecordValues } from "./values.js";

/** What a record says of a call's arguments. */
export interface RecordedArguments {
  readonly digest: string;
  /** `resources`, `sent_as`, `mended` and `args_digest` as JSON text, to follow other members. */
  readonly members: string;
  readonly cut: readonly string[] | undefined;
}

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
  args?: RecordedArguments;
  persona?: Persona;
}

export type Finding = Pick<DecisionRecord, "decision" | "reason" | "rule" | "rules" | "confirmation" | "grant">;

/** Writes the decision records of one policy version. */
export class Recorder {
  readonly policyVersion: string;
  readonly configVersion: string;
  readonly secrets: RecordSecrets;
  readonly #services: Services;
  readonly #versions: string;
  /** Most of a record is the same for all of a caller's calls, so that part is turned into text once. */
  readonly #whoTexts = new WeakMap<Persona, string>();

  constructor(services: Services, secrets: RecordSecrets, policyVersion: string, configVersion: string) {
    this.#services = services;
    this.secrets = secrets;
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

  valuesFor(identity: Identity | undefined): RecordValues {
    return new RecordValues(this.#services.secret, this.secrets.hide, identity ? this.secrets.of(identity) : []);
  }

  #write(id: string, facts: Facts, finding: Finding): Promise<boolean> {
    const { identity, route, args } = facts;
    let cut = args?.cut;
    const sent = (member: "method" | "name"): string | undefined => {
      const text = facts[member];
      if (text === undefined || text === route?.[member]) return text;
      const values = this.valuesFor(identity);
      const kept = values.text(text);
      if (values.hasCut) cut = [member, ...(cut ?? [])];
      return kept;
    };
    const call: Partial<DecisionRecord> = {
      grant: finding.grant,
      method: sent("method"),
      name: sent("name"),
      upstream: facts.upstream ?? route?.upstream,
    };
    const verdict: Partial<DecisionRecord> = {
      cut,
      decision: finding.decision,
      reason: finding.reason,
      rule: finding.rule,
      rules: finding.rules,
      confirmation: finding.confirmation,
      trace_id: facts.trace?.traceparent.slice(3, 35),
    };
    const start = `{"v":${RECORD_VERSION},"event":"decision","id":"${id}","time":"${timestamp()}"`;
    return this.#services.audit.write(
      `${start}${this.#whoText(facts)}${asMembers(call)}${args?.members ?? ""}${asMembers(verdict)}${this.#versions}}`,
    );
  }

  /** A persona belongs to one identity, so it names the credential too. */
  #whoText(facts: Facts): string {
    const { persona } = facts;
    let text = persona && this.#whoTexts.get(persona);
    if (text !== undefined) return text;
    text = asMembers(this.#who(facts));
    if (persona) this.#whoTexts.set(persona, text);
    return text;
  }

  #who({ identity, stranger, persona }: Facts): Pick<DecisionRecord, "principal" | "token" | "role"> {
    if (!identity)
      return { principal: stranger && { subject: stranger.subject, attributes: {} }, token: stranger?.token };
    const { subject, client } = identity.principal;
    const attributes = this.secrets.attributes((persona ?? identity.principal).attributes, this.secrets.of(identity));
    return { principal: { subject, client: client.name, attributes }, token: identity.token, role: persona?.role };
  }
}
