import { KEY_ISSUER } from "../../runtime/policy/caller.js";
import type { Model } from "./model.js";

/** `${caller.issuer}` for a client's callers. `undefined` if the catalog declares an attribute of that name, which wins. */
export function builtInIssuer({ attributes, clients }: Model, client: string): string | undefined {
  const credential = clients.get(client)?.credential;
  if (!credential || attributes.has("issuer")) return undefined;
  return credential.kind === "oauth" ? credential.issuer : KEY_ISSUER;
}
