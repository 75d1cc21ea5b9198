// The worst that the default limits let one caller send or ask for, and the tools that take it.
const REQUEST_BYTES = 4 * 1024 * 1024 - 1024;
const ANSWER_BYTES = 32 * 1024 * 1024 - 1024;

/** As many of `item(index)` as fit, joined by commas. */
function filling(bytes, item) {
  const items = [];
  for (let size = 0; size < bytes - 100; size += items.at(-1).length + 1) items.push(item(items.length));
  return items.join(",");
}

const members = (bytes) => `{${filling(bytes, (index) => `"${index.toString(36)}_":0`)}}`;
const words = (bytes) => "sk- a word or two, ".repeat(bytes / 19 - 1);
const filter = (depth) => (depth ? `{"children":[${filter(depth - 1)}],"op":"not"}` : '{"op":"is"}');

const operator = (op) => ({
  type: "object",
  properties: { children: { type: "array", items: { $ref: "#/$defs/filter" } }, op: { const: op } },
  required: ["op", "children"],
});

const open = (properties, policy, $defs) => ({
  description: "Takes much.",
  input: { type: "object", properties, $defs },
  effect: "read",
  scopes: ["docs:read"],
  checks: [],
  ...policy,
});

export const REDACTIONS = {
  keys: { matches: "(sk|pk)-[A-Za-z0-9]{20,}|[a-z]+@[a-z]+\\.com" },
  people: { fields: ["ssn"] },
};

export const TOOLS = {
  take: open({ value: {} }, { audit: ["value"] }),
  check: open(
    { names: { type: "array", items: { type: "string" }, uniqueItems: true } },
    { checks: [{ arg: "names[*]", matches: "(\\w+ ?)+" }] },
  ),
  search: open(
    { filters: { type: "array", items: { $ref: "#/$defs/filter" } } },
    {},
    {
      filter: {
        oneOf: [...["and", "or", "not"].map(operator), { properties: { op: { const: "is" } }, required: ["op"] }],
      },
    },
  ),
  give: open({ answer: { type: "string" } }),
  redact: open({ answer: { type: "string" } }, { redact: Object.keys(REDACTIONS) }),
};

/** By name, the members of a result. */
export const ANSWERS = {
  text: () => `"content":[{"type":"text","text":"${words(ANSWER_BYTES)}"}]`,
  values: () => `"content":[],"structuredContent":{"cells":[${filling(ANSWER_BYTES, () => "1.0")}]}`,
  short: () => `"content":[{"type":"text","text":"${words(15_000)}"}]`,
};

/** By name: what it is, the tool, the members of `params` beside the name, and how many are sent at once. */
export const INPUTS = {
  members: ["4 MiB of members", "take", () => `"arguments":{"value":${members(REQUEST_BYTES)}}`, 4],
  numbers: ["4 MiB of `1.0`", "take", () => `"arguments":{"value":[${filling(REQUEST_BYTES, () => "1.0")}]}`, 4],
  unknown: ["4 MiB of members to an unknown tool", "unknown", () => `"arguments":${members(REQUEST_BYTES)}`, 32],
  envelope: ["4 MiB of members beside the arguments", "take", () => `"other":${members(REQUEST_BYTES)}`, 4],
  checked: [
    "4 MiB of checked list elements",
    "check",
    () => `"arguments":{"names":[${filling(REQUEST_BYTES, (index) => `"${index}"`)}]}`,
    4,
  ],
  nested: [
    "4 MiB of filters, nested 29 deep",
    "search",
    () => `"arguments":{"filters":[${filling(REQUEST_BYTES - 1000, () => filter(29))}]}`,
    4,
  ],
  many: [
    "256 calls at once, of 15 kB of checked elements",
    "check",
    () => `"arguments":{"names":[${filling(15_000, (index) => `"${index}"`)}]}`,
    256,
  ],
  values: ["answers of 32 MiB of `1.0`", "give", () => '"arguments":{"answer":"values"}', 2],
  redacted: ["answers of 32 MiB of text, redacted", "redact", () => '"arguments":{"answer":"text"}', 2],
  short: ["256 answers at once, of 15 kB, redacted", "redact", () => '"arguments":{"answer":"short"}', 256],
};
