import type { Generation } from "../generation.js";
import { isObject, type Members } from "../json/types.js";
import type { Call } from "../pipeline/call.js";
import { META } from "../protocol/revisions.js";
import { type GatewayVisit, invalidParams } from "./calls.js";
import { listChanged, type Streams } from "./streams.js";
import { MAX_SUBSCRIPTIONS, Subscriptions } from "./subscriptions.js";

const UPDATED = "notifications/resources/updated";
const MAX_AT_ONCE = 32;

/** `subscriptions/listen`. The acknowledgement leaves out each URI that the caller may not read. */
export async function listen(
  visit: GatewayVisit,
  call: Call,
  streams: Streams,
  current: () => Generation,
): Promise<void> {
  const filter = call.params.notifications;
  const uris = isObject(filter) ? (filter.resourceSubscriptions ?? []) : undefined;
  if (
    !isObject(filter) ||
    !Array.isArray(uris) ||
    uris.length > MAX_SUBSCRIPTIONS ||
    uris.some((uri) => typeof uri !== "string")
  ) {
    return visit.refuse(
      invalidParams(`subscriptions/listen needs a notifications filter, with at most ${MAX_SUBSCRIPTIONS} URIs.`),
    );
  }
  const { capabilities } = visit.house.pipeline;
  const lists = ["tools", "prompts", "resources"].filter(
    (list) => filter[`${list}ListChanged`] === true && capabilities[list],
  );
  const wanted = new Set([UPDATED, ...lists.map(listChanged)]);
  const _meta = { [META.subscriptionId]: visit.id };
  let isAcknowledged = false;
  const offer = (method: string, params?: Members): void => {
    if (isAcknowledged && wanted.has(method))
      visit.notify(method, { ...params, _meta: { ...(isObject(params?._meta) && params._meta), ..._meta } });
  };
  const subscriptions = new Subscriptions(current, (params) => offer(UPDATED, params));
  const refusal = streams.add(visit, {
    subscriptions,
    offer,
    end: () => visit.sendResult({ resultType: "complete", _meta }),
  });
  if (refusal) return visit.refuse(refusal);

  // Each is a call in flight while it is decided, and one past that limit would be left out.
  const waiting = [...new Set(uris)];
  const atOnce = Math.min(MAX_AT_ONCE, visit.house.guard.settings.limits.inFlight);
  while (waiting.length > 0 && visit.reply.isOpen)
    await Promise.all(waiting.splice(0, atOnce).map((uri) => subscriptions.add(call, uri, visit.house)));
  visit.reply.onClose(() => subscriptions.close());
  const agreed = Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true]));
  const resourceSubscriptions = subscriptions.uris.length > 0 ? subscriptions.uris : undefined;
  visit.notify("notifications/subscriptions/acknowledged", {
    _meta,
    notifications: { ...agreed, resourceSubscriptions },
  });
  isAcknowledged = true;
}
