import type { Identity } from "../edge/identity.js";
import type { Generation } from "../generation.js";
import { asObjectIfEmpty, type Members, ownMember } from "../json/types.js";
import { removeFrom } from "../lists.js";
import type { Call } from "../pipeline/call.js";
import { isLoggedAt } from "../pipeline/forwarder.js";
import { NO_CAPABILITIES, readCapabilities } from "../protocol/capabilities.js";
import type { Outcome, Question } from "../protocol/outcomes.js";
import { refuse } from "../protocol/refusal.js";
import { LATEST_LEGACY } from "../protocol/revisions.js";
import type { Upstreams } from "../upstream/upstreams.js";
import { callOf, type GatewayVisit, sendMethodNotAllowed } from "./calls.js";
import { HANDSHAKE_REVISIONS, namesSession, SESSION_HEADER, valuesOf } from "./legacy-headers.js";
import { answerLegacyMethod } from "./legacy-methods.js";
import { forLegacyClient } from "./legacy-results.js";
import { runRounds } from "./legacy-rounds.js";
import { isId, isNotificationMethod, type Message, type RpcRequest } from "./message.js";
import { checkRoutingHeaders } from "./routing-headers.js";
import { Session } from "./session.js";
import { withoutSessionId } from "./session-ids.js";
import type { Sessions } from "./sessions.js";
import { announceLists, type Stream, type Streams } from "./streams.js";
import { detached } from "./subscriptions.js";

const FOLLOWING: RpcRequest = {
  kind: "request",
  id: 0,
  method: "resources/subscribe",
  params: {},
  exactParams: {},
  meta: {},
};

/** Those members belong to the gateway's own rounds. A legacy client has no way to send them. */
function withoutRoundMembers(request: RpcRequest): RpcRequest {
  if (request.params.requestState === undefined) return request;
  return { ...request, params: { ...request.params, requestState: undefined } };
}

function declaredIn(capabilities: unknown): Members {
  return Object.fromEntries(
    ["elicitation", "roots", "sampling"].map((name) => [name, asObjectIfEmpty(ownMember(capabilities, name))]),
  );
}

/** The revisions with a handshake and sessions, toward a client. */
export class LegacyFront {
  readonly #sessions: Sessions;
  readonly #streams: Streams;
  readonly #upstreams: Upstreams;
  readonly #current: () => Generation;

  constructor(sessions: Sessions, streams: Streams, upstreams: Upstreams, current: () => Generation) {
    this.#sessions = sessions;
    this.#streams = streams;
    this.#upstreams = upstreams;
    this.#current = current;
  }

  post(visit: GatewayVisit, message: Message): Promise<void> {
    const mismatch = checkRoutingHeaders(visit.reply.request, message, false);
    if (mismatch) return visit.refuse(mismatch);
    if (message.kind !== "request" || isNotificationMethod(message.method))
      return this.#inSession(visit, (session) => this.#accept(visit, session, message));
    if (message.method === "initialize") return this.#initialize(visit, message.params);
    return this.#inSession(visit, (session) => this.#answer(visit, session, withoutRoundMembers(message)));
  }

  async get(visit: GatewayVisit): Promise<void> {
    if (!namesSession(visit.reply.request)) return sendMethodNotAllowed(visit);
    await this.#inSession(visit, (session) => this.#openStream(visit, session));
  }

  async delete(visit: GatewayVisit): Promise<void> {
    if (!namesSession(visit.reply.request)) return sendMethodNotAllowed(visit);
    await this.#inSession(visit, async (session) => {
      await this.#sessions.end(session);
      visit.reply.end(200);
    });
  }

  /** A request that names no session gets one of its own, which ends when it is answered or its client hangs up. */
  async #inSession(visit: GatewayVisit, work: (session: Session) => Promise<void>): Promise<void> {
    const caller = (visit.facts.identity as Identity).key;
    const [id, another] = valuesOf(visit.reply.request, SESSION_HEADER);
    if (another !== undefined) await visit.refuse(refuse("malformed", "Mcp-Session-Id names more than one session."));
    else if (id === undefined) {
      const session = new Session(withoutSessionId(caller), this.#current);
      const working = work(session);
      visit.reply.onClose(() => session.close());
      await working;
    } else if (!(await this.#sessions.use(caller, id, work)))
      await visit.refuse(refuse("unknown_session", "Session not found. Send initialize again."));
  }

  async #openStream(visit: GatewayVisit, session: Session): Promise<void> {
    const stream: Stream = {
      subscriptions: session.subscriptions,
      offer(method, params = {}) {
        const isWanted = method !== "notifications/message" || isLoggedAt(session.logLevel, params);
        if (isWanted && session.streams.at(-1) === stream) visit.notify(method, params);
      },
      end: () => visit.reply.endEmpty(),
    };
    const refusal = this.#streams.add(visit, stream);
    if (refusal) return visit.refuse(refusal);
    session.follower = detached(this.#callOf(visit, session, FOLLOWING));
    const following = session.followStored();
    session.streams.push(stream);
    visit.reply.onClose(() => removeFrom(session.streams, stream));
    await following;
    visit.reply.openStream();
    if (session.mayHaveOldLists) announceLists(stream, visit.house);
    session.mayHaveOldLists = false;
  }

  /** Always opens a new session, whatever id the request carries. */
  async #initialize(visit: GatewayVisit, { protocolVersion, capabilities }: Members): Promise<void> {
    const { pipeline } = visit.house;
    const caller = (visit.facts.identity as Identity).key;
    const id = await this.#sessions.open(caller, readCapabilities(declaredIn(capabilities)));
    const agreed = HANDSHAKE_REVISIONS.includes(protocolVersion as string) ? protocolVersion : LATEST_LEGACY;
    visit.sendResult(
      { protocolVersion: agreed, capabilities: pipeline.capabilities, serverInfo: pipeline.serverInfo },
      { [SESSION_HEADER]: id },
    );
  }

  /** A response or a notification. A client that gives a notification an id waits for a result. */
  async #accept(visit: GatewayVisit, session: Session, message: Message): Promise<void> {
    if (message.kind === "response")
      await this.#sessions.deliver(session, { answers: message.id, result: message.result, error: message.error });
    else if (
      message.method === "notifications/cancelled" &&
      isId(message.params.requestId, message.exactParams.requestId)
    )
      await this.#sessions.deliver(session, { cancels: message.exactParams.requestId });
    else if (message.method === "notifications/roots/list_changed" && !session.isTemporary)
      this.#upstreams.rootsChanged(session.claims.ref.caller);
    if (message.kind === "request") visit.sendResult({});
    else visit.reply.end(202);
  }

  /** A client that takes no stream cannot be asked anything. */
  #callOf(visit: GatewayVisit, { claims, logLevel }: Session, request: RpcRequest): Call {
    return callOf(visit, request, {
      isModern: false,
      capabilities: visit.reply.canStream ? claims.capabilities : NO_CAPABILITIES,
      logLevel,
    });
  }

  /** In these revisions hanging up is no cancellation: the client says so, or ends its session. */
  async #answer(visit: GatewayVisit, session: Session, request: RpcRequest): Promise<void> {
    const { method } = request;
    const call = this.#callOf(visit, session, request);
    const handler = visit.house.pipeline.handlerFor(method);
    const open = { id: request.id, cancellation: call.cancellation };
    session.requests.push(open);
    let outcome: Exclude<Outcome, Question>;
    try {
      const first = await (handler ? handler(call) : answerLegacyMethod(visit, this.#sessions, session, call));
      outcome = first.kind === "question" ? await runRounds(visit, session, call, first, this.#current) : first;
    } finally {
      removeFrom(session.requests, open);
    }
    if (call.cancellation.isCancelled) visit.reply.endEmpty();
    else if (outcome.kind === "result") visit.sendResult(forLegacyClient(outcome.result, method));
    else if (outcome.kind === "error") visit.sendError(200, outcome.error);
    else visit.sendRefusal(outcome);
  }
}
