// Small random edits to the catalogs of random-catalogs.js, such as a pull request makes.
import { NAMES } from "./random-catalogs.js";
import { OPERANDS } from "./random-checks.js";

/** With values near those that catalogs start with, which only a proof can tell apart or show to be alike. */
export const NEAR_OPERANDS = {
  ...OPERANDS,
  matches: [
    ...OPERANDS.matches,
    ...["[a-z]{1,4}", "(?i)[a-z]+", ".*acme", "\\w+\\b.*", "a|b|B", "${caller.tenant}", "(x-)?${caller.tenant}"],
    ...["${env.WORD}", "${env.WORD}|a.*", ".*"],
  ],
  within: [...OPERANDS.within, "/data/a/x", "/data/${caller.tenant}/a", "/"],
  except: [
    ...OPERANDS.except,
    ".*",
    "secret",
    "**/secret/**",
    "**/a/x",
    "*/x",
    "x*",
    "?",
    "/data/*/x",
    "${env.ROOT}/a",
  ],
  hosts: [...OPERANDS.hosts, "example.com:443", "*.example.com:443", "A.example.com:80"],
};

const POOLS = { ...NEAR_OPERANDS, ...NAMES, implies: ["read", "write"], min: OPERANDS.bound, max: OPERANDS.bound };
const EDITABLE = ["scopes", "roles", "clients", "upstreams"];

/** Every member and element of a catalog that decides calls. Of a schema, only the parts that vary. */
function places(value, path = []) {
  const isFixed = path.at(-2) === "properties" || ["small", "probe"].includes(path.at(-1));
  if (typeof value !== "object" || isFixed) return [];
  const varies = (key) => path.at(-1) !== "properties" || ["stage", "count", "note"].includes(key);
  return Object.entries(value)
    .filter(([key]) => (path.length > 0 || EDITABLE.includes(key)) && varies(key))
    .flatMap(([key, member]) => [[...path, key], ...places(member, [...path, key])]);
}

const valueAt = (value, path) => path.reduce((parent, key) => parent?.[key], value);

function poolFor(parent, key) {
  if (!["equals", "one_of", "none_of", "includes"].includes(key)) return POOLS[key];
  if (parent.arg === "stage") return OPERANDS.stage;
  if (parent.arg === "count") return [1, 5, 11];
  return key.endsWith("of") ? OPERANDS.words : OPERANDS.word;
}

const flip = (parent, key) => (parent[key] ? delete parent[key] : Object.assign(parent, { [key]: true }));

/** A copy of `catalog` with one edit, chosen by three whole numbers. Some parts come from `donor`. It may not compile. */
export function edited(catalog, donor, [where, how, what]) {
  const copy = structuredClone(catalog);
  const all = places(how % 4 === 0 ? donor : copy);
  const path = all[where % all.length];
  const [parent, key] = [valueAt(copy, path.slice(0, -1)), path.at(-1)];
  if (typeof parent !== "object") return copy;
  const pool = poolFor(parent, key);
  const pick = pool?.[what % pool.length];
  if (how % 4 === 0)
    parent[Array.isArray(parent) ? Math.min(key, parent.length) : key] = structuredClone(valueAt(donor, path));
  else if (pool && Array.isArray(parent[key])) parent[key] = [...new Set([...parent[key].slice(how % 2), pick])];
  else if (pool && typeof parent[key] !== "object") parent[key] = pick;
  else if (key === "api_key_env" || key === "issuer") flip(parent, "lenient");
  else if (key === "arg") flip(parent, what % 2 ? "optional" : "ignore_case");
  else if (Array.isArray(parent)) parent.splice(key, 1);
  else delete parent[key];
  return copy;
}

/** The same catalog with every list and map in another order, and a message on its checks. */
export function restated(value, key) {
  if (typeof value !== "object" || key === "examples") return value;
  if (Array.isArray(value)) return value.map((element) => restated(element)).reverse();
  const members = Object.entries(value).map(([name, member]) => [name, restated(member, name)]);
  return Object.fromEntries([...members.reverse(), ...("arg" in value ? [["message", "Try another."]] : [])]);
}
