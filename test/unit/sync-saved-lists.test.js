import { expect, test } from "vitest";
import { readSavedLists } from "../../generator/sync/saved-lists.ts";
import { definition } from "../support/sync-space.js";
import { workspace } from "../support/workspace.js";

const [a, b] = [definition("a", { description: "Größe" }), definition("b", JSON.parse('{"__proto__": {"x": 1}}'))];
const pretty = JSON.stringify({ tools: [b, a] }, null, 2);
const reply = (result) => JSON.stringify({ jsonrpc: "2.0", id: 1, result });

function read(...contents) {
  const space = workspace(Object.fromEntries(contents.map((content, index) => [`${index}.json`, content])));
  const paths = contents.map((_, index) => space.path(`${index}.json`));
  return readSavedLists(paths, undefined, () => {});
}

test.each([
  ["a result", pretty],
  ["a bare list", [a, b]],
  ["keys in another order", [Object.fromEntries(Object.entries(a).reverse()), b]],
  ["a whole response", reply({ tools: [a, b], nextCursor: null })],
  ["a byte order mark and CRLF", `\uFEFF${pretty.replaceAll("\n", "\r\n")}`],
  ["comments and a trailing comma", `// saved\n${pretty.replace(/\n}$/, ",}")}`],
  ["an event stream", `id: 0\ndata:\n\nevent: message\ndata: ${reply({ tools: [a, b] })}`],
  ["a stdio session", `${reply({ capabilities: { tools: {} } })}\n${reply({ tools: [a, b] })}\n`],
  ["a list with a hole in it", [a, null, b]],
  ["pages in two files", { tools: [a], nextCursor: "2" }, { tools: [a, b] }],
])("%s gives the same pins, byte for byte", (_, ...contents) => {
  expect(JSON.stringify(read(...contents))).toBe(
    '{"tools":[{"name":"a","description":"Größe","inputSchema":{"type":"object"}},' +
      '{"name":"b","__proto__":{"x":1},"inputSchema":{"type":"object"}}]}',
  );
});

test.each([
  ["", "is empty"],
  [Buffer.from(`\uFEFF${pretty}`, "utf16le"), "not UTF-8"],
  [Buffer.from(pretty, "latin1"), "not UTF-8"],
  ['{\n  "tools": [oops]\n}', "0.json:2:13: not JSON"],
  ["[".repeat(100_000), "nests too deeply"],
  [{ error: { code: -32601 } }, "holds no list"],
  [{ tools: [a], nextCursor: "2" }, "ends with a nextCursor"],
  [[{ function: a }], "None of its tools has a name"],
  [{ tools: "a" }, "are not a list"],
])("bad file %# is refused with its cause", (content, message) => {
  expect(() => read(content)).toThrow(message);
});
