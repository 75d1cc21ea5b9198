import type { IncomingMessage, ServerResponse } from "node:http";
import type { Identity } from "../edge/identity.js";
import { buildGatehouse, type Gatehouse } from "../gatehouse.js";
import { passCredential, passSource } from "../http/entrance.js";
import { pathOf } from "../http/headers.js";
import { Reply } from "../http/reply.js";
import { Visit } from "../http/visit.js";
import { ERROR } from "../protocol/revisions.js";
import type { GatewayOptions } from "../public-types.js";
import { closeServices, openServices } from "../services.js";
import type { Definition } from "../settings.js";
import type { Authenticated, EdgeMiddleware } from "./types.js";

/** Express cuts `url` to what lies under the mount point. */
type Request = IncomingMessage & { readonly originalUrl?: string; auth?: Authenticated };

function authOf({ principal, credential, expiresAt }: Identity): Authenticated {
  const { subject, client, namedScopes, attributes, personas } = principal;
  const roles = personas.flatMap(({ role }) => role ?? []);
  return {
    token: credential,
    clientId: client.name,
    scopes: [...principal.scopes],
    expiresAt: Number.isFinite(expiresAt) ? Math.floor(expiresAt / 1000) : undefined,
    // A copy, since the original stands for this credential in later requests.
    extra: { caller: structuredClone({ subject, client: client.name, scopes: namedScopes, roles, attributes }) },
  };
}

async function admit(house: Gatehouse, request: Request, response: ServerResponse): Promise<Identity | undefined> {
  const visit = new Visit(house, new Reply(request, response, house.guard.settings.keepAliveMs));
  try {
    const path = pathOf(request.originalUrl ?? request.url);
    return passSource(visit, path, response) ? await passCredential(visit) : undefined;
  } catch (error) {
    // Not passed to `next`, which under `node:http` could take it for an admission.
    house.services.log.error({ err: error }, "A request failed inside the edge guard.");
    visit.sendError(500, { code: ERROR.internal, message: "Internal error" });
  }
}

/** The gateway's first steps alone: Origin, Host, preflights, the resource's metadata and the credential. */
export async function openEdgeGuard(definition: Definition, options: GatewayOptions = {}): Promise<EdgeMiddleware> {
  const services = await openServices(options);
  const close = (): Promise<void> => closeServices(services);
  let house = await buildGatehouse(definition, services).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const middleware = async (request: Request, response: ServerResponse, next: () => void): Promise<void> => {
    const identity = await admit(house, request, response);
    if (!identity) return;
    request.auth = authOf(identity);
    next();
  };
  const reload = async (): Promise<void> => {
    house = await buildGatehouse(definition, services);
    services.audit.reopen();
  };
  return Object.assign(middleware, { reload, close });
}
