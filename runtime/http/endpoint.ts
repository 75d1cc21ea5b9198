import type { IncomingMessage, ServerResponse } from "node:http";
import { JWKS_PATH } from "../edge/discovery.js";
import type { Identity } from "../edge/identity.js";
import { andThen, type Eventually } from "../eventually.js";
import { type GatewayVisit, sendMethodNotAllowed } from "../front/calls.js";
import type { LegacyFront } from "../front/legacy.js";
import type { Message } from "../front/message.js";
import { isModern, serveModern } from "../front/modern.js";
import type { Streams } from "../front/streams.js";
import type { Generation } from "../generation.js";
import { refuse } from "../protocol/refusal.js";
import { ERROR } from "../protocol/revisions.js";
import { STORE_UNAVAILABLE, StoreUnavailable } from "../store/store.js";
import { endOfTurn } from "../turn.js";
import { Allowance } from "./allowance.js";
import type { FileDescriptors } from "./descriptors.js";
import { passBody, passCredential, passSource } from "./entrance.js";
import { pathOf } from "./headers.js";
import { Reply } from "./reply.js";
import { Visit } from "./visit.js";

/** The gateway's HTTP face: its fixed paths, the edge guard, and the front for each era. */
export class Endpoint {
  isDraining = false;
  /** Those of authenticated callers, from their headers to the last byte of their answers. */
  openRequests = 0;
  /** Also requests whose credential is still being verified, and legacy calls whose client has hung up. */
  handling = 0;
  readonly #current: () => Generation;
  readonly #legacy: LegacyFront;
  readonly #streams: Streams;
  readonly #descriptors: FileDescriptors;
  readonly #allowance = new Allowance();

  constructor(current: () => Generation, legacy: LegacyFront, streams: Streams, descriptors: FileDescriptors) {
    this.#descriptors = descriptors;
    this.#current = current;
    this.#legacy = legacy;
    this.#streams = streams;
  }

  /** Never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const house = this.#current();
    const visit = new Visit(house, new Reply(request, response, house.guard.settings.keepAliveMs));
    const path = pathOf(request.url);
    if (this.isDraining || this.#descriptors.areExhausted) response.shouldKeepAlive = false;
    this.handling++;
    await endOfTurn();
    try {
      if (request.method !== "POST" && (await this.#servePublic(visit, path))) return;
      if (!passSource(visit, path, response)) return;
      if (path !== visit.house.guard.path) {
        return visit.reply.end(404, { error: `Not found. The MCP endpoint is ${visit.house.guard.url.pathname}` });
      }
      await andThen(passCredential(visit), (identity) => identity && this.#serveCaller(visit, identity));
    } catch (error) {
      if (error instanceof StoreUnavailable) return visit.refuse(STORE_UNAVAILABLE);
      visit.house.services.log.error({ err: error }, "A request failed inside the gateway.");
      visit.sendError(500, { code: ERROR.internal, message: "Internal error" });
    } finally {
      this.handling--;
    }
  }

  /** What probes and upstreams ask for by any address, with no credential. */
  async #servePublic({ house, reply }: GatewayVisit, path: string): Promise<boolean> {
    const { audit, store } = house.services;
    if (reply.request.method !== "GET" && reply.request.method !== "HEAD") return false;
    if (path === "/healthz") reply.end(200, { status: "ok" });
    else if (path === JWKS_PATH && house.jwks) reply.end(200, house.jwks);
    else if (path === "/readyz") {
      const problems = {
        draining: this.isDraining,
        audit_unavailable: !(await audit.isWritable()),
        store_unavailable: !store.isReady,
        out_of_file_descriptors: !this.#descriptors.check(),
      };
      const reasons = Object.entries(problems).flatMap(([reason, isPresent]) => (isPresent ? [reason] : []));
      reply.end(
        reasons.length > 0 ? 503 : 200,
        reasons.length > 0 ? { status: "unavailable", reasons } : { status: "ready" },
      );
    }
    return !reply.isOpen;
  }

  async #serveCaller(visit: GatewayVisit, identity: Identity): Promise<void> {
    const { reply, house } = visit;
    const { request } = reply;
    const admission = this.#allowance.admit(identity.key, reply, house.guard.settings.limits, house.services.buffers);
    if (!admission)
      return visit.refuse(refuse("rate_limited", "This caller has too many open requests.", { status: 429 }));
    this.openRequests++;
    reply.onClose(() => this.openRequests--);
    try {
      await (request.method === "POST"
        ? andThen(passBody(visit, admission.body), (message) => message && this.#post(visit, message))
        : this.#serveSession(visit));
    } finally {
      admission.finish();
    }
  }

  #serveSession(visit: GatewayVisit): Eventually<void> {
    const { request } = visit.reply;
    if (request.method === "GET" && !isModern(request)) return this.#legacy.get(visit);
    if (request.method === "DELETE" && !isModern(request)) return this.#legacy.delete(visit);
    sendMethodNotAllowed(visit);
  }

  #post(visit: GatewayVisit, message: Message): Promise<void> {
    return isModern(visit.reply.request, message)
      ? serveModern(visit, message, this.#streams, this.#current)
      : this.#legacy.post(visit, message);
  }
}
