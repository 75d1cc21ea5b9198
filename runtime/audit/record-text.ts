import { stringifyJson } from "../json/exact.js";

/** An object's members as JSON text, to follow other members. */
export function asMembers(object: object): string {
  const text = stringifyJson(object);
  return text === "{}" ? "" : `,${text.slice(1, -1)}`;
}

let latest = { ms: 0, text: "" };

export function timestamp(): string {
  const ms = Date.now();
  if (ms !== latest.ms) latest = { ms, text: new Date(ms).toISOString() };
  return latest.text;
}
