import type { Call } from "../pipeline/call.js";
import { type Outcome, result } from "../protocol/outcomes.js";
import { type GatewayVisit, invalidParams, isLogLevel, unknownMethod } from "./calls.js";
import { type Session, URI_FIELD } from "./session.js";
import type { Sessions } from "./sessions.js";
import { hasRoomFor, TOO_MANY_SUBSCRIPTIONS } from "./subscriptions.js";

const EMPTY = result({});

/** The methods that only the older revisions have. */
export async function answerLegacyMethod(
  { house, facts }: GatewayVisit,
  sessions: Sessions,
  session: Session,
  call: Call,
): Promise<Outcome> {
  const { level, uri } = call.params;
  switch (call.method) {
    case "ping":
      return EMPTY;
    case "logging/setLevel":
      if (!isLogLevel(level)) return house.recorder.refuse(facts, invalidParams("The level is not a log level.", 200));
      await sessions.setField(session, "logLevel", level);
      return EMPTY;
    case "resources/subscribe": {
      if (!hasRoomFor(uri, session.storedUris)) return house.recorder.refuse(facts, TOO_MANY_SUBSCRIPTIONS);
      const refusal = await session.subscriptions.add(call, uri, house);
      if (!refusal) await sessions.setField(session, URI_FIELD + uri, "");
      return refusal ?? EMPTY;
    }
    case "resources/unsubscribe":
      session.subscriptions.remove(uri);
      if (session.storedUris.includes(uri as string)) await sessions.setField(session, URI_FIELD + uri, undefined);
      return EMPTY;
    default:
      return house.recorder.refuse(facts, unknownMethod(call.method, 200));
  }
}
