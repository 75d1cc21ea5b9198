import type { ParsedJson } from "../json/parse.js";
import { isObject, type Members } from "../json/types.js";
import { type Refusal, refuse } from "../protocol/refusal.js";

interface Invocation {
  readonly method: string;
  readonly params: Members;
  readonly exactParams: Members;
  readonly meta: Members;
}

/** Ids keep their digits, so they may be `RawJson`. */
export type RpcRequest = Invocation & { readonly kind: "request"; readonly id: unknown };
export type RpcNotification = Invocation & { readonly kind: "notification" };
export type RpcResponse = {
  readonly kind: "response";
  readonly id: unknown;
  readonly result?: unknown;
  readonly error?: unknown;
};
export type Message = RpcRequest | RpcNotification | RpcResponse;

const NONE: Members = {};

const invalid = (problem: string): Refusal => refuse("malformed", problem);

/** Reads a request's body as one JSON-RPC message. Large `params.arguments` are still `RawJson` here. */
export function messageIn(parsed: ParsedJson): Message | Refusal {
  const { value } = parsed;
  if (Array.isArray(value)) return invalid("Batches are not supported. Send one message in each request.");
  if (!isObject(value) || value.jsonrpc !== "2.0") return invalid("The body is not a JSON-RPC 2.0 message.");
  const exact = parsed.exact as Members;
  const { id, method, params = NONE, result, error } = value;
  if (id !== undefined && typeof id !== "string" && !Number.isInteger(id))
    return invalid("An id must be a string or an integer.");
  if (method === undefined) {
    const isResponse =
      id !== undefined && isObject(result ?? error) && (result === undefined) !== (error === undefined);
    return isResponse
      ? { kind: "response", id: exact.id, result: exact.result, error: exact.error }
      : invalid("The message has no method.");
  }
  if (typeof method !== "string" || !isObject(params) || result !== undefined || error !== undefined) {
    return invalid("A request has a method that is a string, params that are an object, and no result or error.");
  }
  const exactParams = (exact.params ?? NONE) as Members;
  const meta = isObject(params._meta) ? params._meta : NONE;
  if (id !== undefined) return { kind: "request", id: exact.id, method, params, exactParams, meta };
  return method.startsWith("notifications/")
    ? { kind: "notification", method, params, exactParams, meta }
    : invalid("A call needs an id.");
}
