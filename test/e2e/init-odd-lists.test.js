import { expect, test } from "vitest";
import { parse } from "yaml";
import { definition, scriptedUpstream } from "../support/sync-space.js";
import { workspace } from "../support/workspace.js";

const page = { type: "object", properties: { page: { $ref: "#/$defs/Missing" } } };
const tools = [
  definition("good"),
  null,
  { description: "It has no name." },
  { name: "no_schema" },
  { name: "null_schema", inputSchema: null, description: 7, annotations: "none" },
  { name: "string_schema", inputSchema: '{"type":"object","properties":{"q":{"type":"string"}},"required":["q"]}' },
  { name: "list_schema", inputSchema: [] },
  { name: "dangling_input", inputSchema: page },
  definition("dangling_output", { outputSchema: page }),
  definition("good", { description: "Again." }),
  definition("read file/天气"),
];

test("bad definitions cost init, check and sync nothing but warnings", async () => {
  const { url } = await scriptedUpstream(() => ({ result: { tools, nextCursor: "same" } }));
  const space = workspace();
  const { stderr } = await space.must("init", "catalog.yaml", "--url", url, "--name", "docs");
  const named = [...new Set(tools.flatMap((tool) => tool?.name ?? []))].sort();
  expect(Object.keys(parse(space.read("catalog.yaml")).upstreams.docs.tools)).toEqual(named);
  expect(space.read("catalog.yaml")).toContain("Allow this call with q ${args.q}?");
  for (const subject of ["no name", '"good" has two', '"dangling_input"', '"dangling_output"']) {
    expect(stderr).toContain(subject);
  }
  await space.must("check", "catalog.yaml");

  const { stdout } = await space.must("sync", "catalog.yaml", "--check", "--format", "json");
  const { changed, warnings } = JSON.parse(stdout);
  expect(changed).toBe(false);
  expect(warnings.map(({ upstream, message }) => `warning: ${upstream}: ${message}\n`).join("")).toBe(stderr);
});
