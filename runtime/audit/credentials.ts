// How tokens and keys are recognised, so that no record holds one in clear.
import { REDACTED, withoutSecrets } from "../protocol/redaction.js";

const SECRET_WORDS =
  "token|password|passwd|passphrase|credentials?|authorization|cookie|jwt|pat|bearer|client[_-]?secret|" +
  "(?:api|access|secret|private|signing|subscription)[_-]?key";

const SECRET_NAME = new RegExp(`(?:^|[_. -])(?:${SECRET_WORDS})s?$`, "i");

/** These often name a resource, as an object's key or a secret's path does, so the value decides. */
const AMBIGUOUS_NAME = /(?:^|[_. -])(?:key|secret|auth|signature|sig)s?$/i;
const RANDOM_TEXT = /^(?:(?=.*\d)[\w+=~-]{16,}|[\w+=~-]{32,}|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d+/]{32,}=*)$/;

/** A shorter text is more likely a word that records need, such as the token `ETH`. */
const MIN_LENGTH = 8;

/** Each alternative runs in linear time. What stands in a group is kept. */
const CREDENTIAL = new RegExp(
  [
    String.raw`(:\/\/)[^/?#\s]*(?=@)`,
    String.raw`([?&#][\w.-]{0,64}(?:${SECRET_WORDS}|secret|sig|signature)=|[?&]key=)[^\s&#]+`,
    String.raw`(\b(?:bearer|basic) )[\w+/=.~-]{16,}`,
    String.raw`((?:token|password|secret|api[_-]?key)["']?\s?[=:]\s?["']?)[^\s&#/"']{${MIN_LENGTH},}`,
  ].join("|"),
  "gi",
);

/** A JWT, a private key, and the tokens of GitHub, GitLab, Slack, Anthropic, OpenAI, Stripe, AWS, Google and npm. */
const WELL_KNOWN =
  /eyJ[\w-]{8,}(?:\.[\w-]*){0,4}|-----BEGIN [A-Z ]{0,16}PRIVATE KEY-----[^-]*|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-(?:ant|proj)-|[sr]k_(?:live|test)_|AKIA|ASIA|AIza|ya29\.)[\w-]{16,}|\b(?:sk-|npm_)[A-Za-z\d]{20,}/g;

const wordsOf = (name: string): string => name.slice(-64).replace(/(?<=[a-z\d])(?=[A-Z])/g, "_");

/** Whether an argument, an attribute, a header or a variable of this name may hold a credential. */
export function maybeSecretName(name: string): boolean {
  const words = wordsOf(name);
  return SECRET_NAME.test(words) || AMBIGUOUS_NAME.test(words);
}

/** Whether a value is a credential as a whole, going by its name. */
export function isNamedSecret(name: string, value: string): boolean {
  const words = wordsOf(name);
  if (SECRET_NAME.test(words)) return value.length >= MIN_LENGTH || /pass[a-z]+$/i.test(words);
  return AMBIGUOUS_NAME.test(words) && RANDOM_TEXT.test(value);
}

/** Gives text without the credentials in it. `own` are those of the caller. */
export type HideCredentials = (text: string, own: readonly string[]) => string;

/** `known` are the gateway's own secrets. */
export function credentialHider(known: readonly string[]): HideCredentials {
  const literals = known
    .filter(({ length }) => length >= MIN_LENGTH)
    .sort((left, right) => right.length - left.length)
    .map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const anyKnown = new RegExp(literals.join("|") || "(?!)", "g");
  return (text, own) =>
    withoutSecrets(text, own)
      .replace(anyKnown, REDACTED)
      .replace(WELL_KNOWN, (found) => (found.startsWith("eyJ") && !found.includes(".") ? found : REDACTED))
      .replace(CREDENTIAL, `$1$2$3$4${REDACTED}`);
}
