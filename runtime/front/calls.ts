import { Cancellation } from "../cancellation.js";
import type { Identity } from "../edge/identity.js";
import type { Generation } from "../generation.js";
import type { Visit } from "../http/visit.js";
import { type Members, ownMember } from "../json/types.js";
import type { Call } from "../pipeline/call.js";
import type { ClientCapabilities } from "../protocol/capabilities.js";
import { type Refusal, refuse } from "../protocol/refusal.js";
import { ERROR, LOG_LEVELS } from "../protocol/revisions.js";
import type { RpcRequest } from "./message.js";
import { checkParamHeaders } from "./routing-headers.js";

export type GatewayVisit = Visit<Generation>;

/** What a modern request says of its client, and a legacy session remembers. */
export interface ClientState {
  readonly isModern: boolean;
  readonly capabilities: ClientCapabilities;
  readonly logLevel: string | undefined;
}

export function callOf(
  visit: GatewayVisit,
  { method, params, exactParams, meta }: RpcRequest,
  client: ClientState,
): Call {
  const wantsProgress = typeof meta.progressToken === "string" || typeof meta.progressToken === "number";
  const notify = (notification: string, sent: Members): void => {
    if (client.isModern && notification === "notifications/elicitation/complete") return;
    if (notification !== "notifications/progress") visit.notify(notification, sent);
    else if (wantsProgress)
      visit.notify(notification, { ...sent, progressToken: ownMember(exactParams._meta, "progressToken") });
  };
  return {
    identity: visit.facts.identity as Identity,
    method,
    params,
    exactParams,
    isModern: client.isModern,
    capabilities: client.capabilities,
    logLevel: client.logLevel,
    trace: visit.facts.trace,
    wantsProgress,
    notify,
    keepAlive: () => visit.reply.streamWhenSilent(),
    cancellation: new Cancellation(),
    checkParamHeaders: (mirrored, args) => checkParamHeaders(visit.reply.request, mirrored, args, client.isModern),
  };
}

export function isLogLevel(level: unknown): level is string {
  return LOG_LEVELS.includes(level as string);
}

export function invalidParams(problem: string, status?: number): Refusal {
  return refuse("malformed", problem, { code: ERROR.invalidParams, ...(status && { status }) });
}

export function unknownMethod(method: string, status: number): Refusal {
  return refuse("unknown_method", `Method not found: ${method.slice(0, 256)}`, { status });
}

/** Clients read a 405 as "no stream here" or "nothing to end", and carry on. */
export function sendMethodNotAllowed(visit: GatewayVisit): void {
  const message = "Send a POST. GET and DELETE need an Mcp-Session-Id.";
  visit.sendError(405, { code: ERROR.invalidRequest, message }, { allow: "POST" });
}
