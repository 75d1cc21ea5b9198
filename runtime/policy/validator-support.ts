import { canonicalJson } from "../json/canonical.js";

export function isSameJson(left: unknown, right: unknown): boolean {
  return left === right || (typeof left === "object" && canonicalJson(left) === canonicalJson(right));
}
