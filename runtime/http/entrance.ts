import type { ServerResponse } from "node:http";
import type { BufferQuota } from "../buffers.js";
import { allowOrigin, answerPreflight } from "../edge/cors.js";
import type { Identity } from "../edge/identity.js";
import { andThen, type Eventually } from "../eventually.js";
import { type Message, messageIn } from "../front/message.js";
import { nameMember } from "../protocol/header-values.js";
import { isRefusal } from "../protocol/refusal.js";
import { readTrace } from "../protocol/trace.js";
import { checkBodyHeaders, parseBody, readBody } from "./body.js";
import type { Visit } from "./visit.js";

// The steps that a gateway and the middleware share. Each answers the request itself when it goes no further.

/** Origin and Host. Preflights and requests for the protected resource metadata end here. */
export function passSource(visit: Visit, path: string, response: ServerResponse): boolean {
  const { guard } = visit.house;
  const { request } = visit.reply;
  const refusal = guard.checkSource(request);
  if (refusal) {
    visit.refuse(refusal);
    return false;
  }
  allowOrigin(request, response);
  const metadata = request.method === "GET" ? guard.discovery.metadataAt(path) : undefined;
  if (metadata) visit.reply.end(200, metadata);
  else if (request.method === "OPTIONS") answerPreflight(request, response);
  return visit.reply.isOpen;
}

export function passCredential(visit: Visit): Eventually<Identity | undefined> {
  return andThen(visit.house.guard.authenticate(visit.reply.request), (identity) => {
    if (!isRefusal(identity)) {
      visit.facts.identity = identity;
      return identity;
    }
    visit.facts.stranger = identity.stranger;
    return visit.refuse(identity);
  });
}

export function passBody(visit: Visit, quota: BufferQuota): Eventually<Message | undefined> {
  const { requestBytes, depth } = visit.house.guard.settings.limits;
  const { request } = visit.reply;
  const reading = checkBodyHeaders(request, requestBytes) ?? readBody(request, requestBytes, quota);
  const parsing = andThen(reading, (body) => (body && !isRefusal(body) ? parseBody(body, depth, quota) : body));
  return andThen(parsing, (parsed): Eventually<Message | undefined> => {
    if (!parsed) return undefined;
    const message = isRefusal(parsed) ? parsed : messageIn(parsed);
    return isRefusal(message) ? visit.refuse(message) : noted(visit, message);
  });
}

/** Adds what the message says to the visit's facts. */
function noted(visit: Visit, message: Message): Message {
  if (message.kind === "response") return message;
  const { facts } = visit;
  const name = message.params[nameMember(message.method) ?? "name"];
  facts.method = message.method;
  facts.name = typeof name === "string" ? name : undefined;
  facts.trace = readTrace(message.meta) ?? readTrace(visit.reply.request.headers);
  if (message.kind === "request") visit.id = message.id;
  return message;
}
