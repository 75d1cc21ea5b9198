// Whether text that was found in a server's description may be written into a catalog.
import { isSecretName } from "../sync/secrets.js";

const KNOWN_PREFIX =
  /(^|[^A-Za-z0-9])(gh[pousr]_|github_pat_|glpat-|[sr]k[-_]|xox[a-z]-|AKIA|AIza|eyJ|ntn_|hf_)[\w-]{8}/;

/** A long run that mixes letters and digits, as keys do and words do not, or the start of a well-known key. */
export function holdsToken(text: string): boolean {
  const runs = text.match(/[A-Za-z0-9+]{16,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi) ?? [];
  return KNOWN_PREFIX.test(text) || runs.some((run) => /\d/.test(run) && /[a-z]/i.test(run));
}

/** For text that is mostly no secret: an address, or a word of a command. */
export function mayHoldSecret(text: string): boolean {
  const labels = Array.from(
    // A scheme at the end stands before a reference.
    text.replace(/\b(Bearer|Basic|Token) +$/i, "").matchAll(/(?<![\w-])([\w-]+)["']?\s*(?:=|:(?!\/\/))(?=\s*\S)/g),
    ([, label]) => label ?? "",
  );
  const hasLogin = /:\/\/[^/\s]*@|\b(Bearer|Basic) \S/.test(text);
  return hasLogin || labels.some(isSecretName) || holdsToken(text.replace(/@sha256:\w+/, ""));
}

/** For text that often is a secret: the value of a variable or a header. Only what is plainly none may stay. */
export function isPlainSetting(name: string, value: string): boolean {
  const isWordOrNumber = /^([a-z]{0,12}|[A-Z]{2,8}|True|False|[\d.]{1,6}|[a-z]{2}(-[a-z]+)+-\d)$/.test(value);
  const isPlace = /^(\/|\.\.?\/|~\/|[A-Za-z]:[\\/]|https?:\/\/[^?]*$)/.test(value);
  // `PASSWORD_PROD` holds a secret, and `PASSWORD_FILE` only the way to one.
  const mentionsSecret = /(^|[_.-])(token|secret|password|passwd|pass|pin|key)([_.-]|\d*$)/i.test(name);
  const isPlain = isPlace || (isWordOrNumber && !mentionsSecret);
  return value === "" || (!isSecretName(name) && isPlain && !mayHoldSecret(value));
}
