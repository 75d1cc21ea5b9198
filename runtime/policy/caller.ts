export type AttributeType = "string" | "list";

export type Attributes = Readonly<Record<string, string | readonly string[] | undefined>>;

/** `${caller.issuer}` for a client with a key. */
export const KEY_ISSUER = "api-key";

/** What every policy knows about a caller. A generated package adds its catalog's attributes as further members. */
export interface BaseCaller {
  readonly subject: string;
  /** The client's name in the catalog. */
  readonly client: string;
  /** The catalog's scopes that the caller holds, directly or through `implies`. */
  readonly scopes: ReadonlySet<string>;
  /** The role being tried, if any: policies see one at a time. */
  readonly roles: readonly string[];
}

/**
 * A caller as a credential describes it. What is left out comes from the catalog for a key client, and is empty for an
 * OAuth client. The subject defaults to the client's name.
 */
export interface CallerClaims {
  readonly client: string;
  readonly subject?: string;
  readonly scopes?: readonly string[];
  readonly roles?: readonly string[];
  readonly attributes?: Attributes;
}

export function hasScopes(caller: BaseCaller, scopes: readonly string[]): boolean {
  return scopes.every((scope) => caller.scopes.has(scope));
}
