// Whatever a lock holds, the official clients list every allowed tool and prompt, and can call the tools.
import { describe, expect, test } from "vitest";
import { problemsOf } from "../../generator/model/schema/problems.ts";
import { KEY, startGateway } from "../support/gateway.js";
import { connectSdkClient, ERAS } from "../support/sdk-clients.js";

const object = (properties, more) => ({ type: "object", properties, ...more });
const output = (schema, more) => ({ outputSchema: object({ value: schema }, more) });
const INTEGER = { type: "integer" };
const DRAFT_04 = { $schema: "http://json-schema.org/draft-04/schema#" };
const RESULT = { content: [], structuredContent: { value: 1 } };

const BROKEN_OUTPUT = {
  dangling: output({ $ref: "#/$defs/Gone" }),
  remote: output({ $ref: "https://example.com/value.json" }),
  endless: output({ $ref: "#/properties/value" }),
  no_pattern: output({ pattern: "(" }),
  no_type: output({ type: "whole" }),
  no_dialect: output(INTEGER, { $schema: "https://example.com/dialect" }),
  format_keyword: output({ formatMinimum: "2020-01-01" }),
  stray_id: output(INTEGER, { notes: { a: { $id: "urn:a" }, b: { $id: "urn:a", type: "null" } } }),
  output_number: { outputSchema: 7 },
};

const USABLE_OUTPUT = {
  plain: output(INTEGER),
  draft_04: output({ ...INTEGER, minimum: 0, exclusiveMinimum: true }, { ...DRAFT_04, id: "urn:b" }),
  nullable: output({ allOf: [INTEGER], nullable: true }),
  python_pattern: output({ pattern: "(?P<name>\\_)" }),
  true_property: output(true),
  null_required: output(INTEGER, { required: null }),
  promised: output(INTEGER, { $async: true }),
  same_id_a: output(INTEGER, { $id: "urn:same" }),
  same_id_b: output({ minimum: 0 }, { $id: "urn:same" }),
  inner_id_a: output({ $id: "urn:inner", ...INTEGER }),
  inner_id_b: output({ $id: "urn:inner", minimum: 0 }),
  output_text: { outputSchema: JSON.stringify(object({ value: INTEGER })) },
};

const OTHERS = {
  no_input: { inputSchema: undefined },
  null_members: { inputSchema: null, title: null, icons: null, annotations: null, outputSchema: null, _meta: null },
  untyped: { inputSchema: { properties: { a: true, b: false } } },
  type_list: { inputSchema: { type: ["object", "null"], $schema: null, required: null, properties: [] } },
  input_text: { inputSchema: JSON.stringify(object({ a: INTEGER })) },
  nullable_header: { inputSchema: object({ a: { type: "string", nullable: true, "x-mcp-header": "A" } }) },
  wrong_texts: { title: 7, description: ["a"], _meta: "a", execution: 1 },
  wrong_annotations: { annotations: { title: 1, idempotentHint: "yes", openWorldHint: 0, readOnlyHint: "no" } },
  annotations_list: { annotations: ["a"] },
  wrong_icons: {
    icons: ["a", {}, null, { src: "https://example.com/a.png", sizes: "48x48", theme: "blue", mimeType: 1 }],
  },
  icons_map: { icons: { src: "a" } },
  list_output: { outputSchema: { type: "array" } },
};

const named = (definitions, base) => Object.entries(definitions).map(([name, more]) => ({ name, ...base, ...more }));
const TOOLS = named({ ...BROKEN_OUTPUT, ...USABLE_OUTPUT, ...OTHERS }, { inputSchema: { type: "object" } });
const DENIED = named({ denied_a: { inputSchema: 7 }, denied_b: { inputSchema: object({ a: { $ref: "#/no" } }) } });
const PROMPTS = named({
  texts: { title: {}, description: 1, icons: "a", _meta: [] },
  nameless: { arguments: [null, {}, { name: "topic", required: "yes", description: 1 }] },
  by_name: { arguments: { topic: { required: true } } },
  no_list: { arguments: "topic" },
});
const TEMPLATES = [
  { uriTemplate: "docs://a/{id}", mimeType: 1, annotations: { audience: ["me"], priority: 2, lastModified: "today" } },
  { uriTemplate: "docs://b/{id}", name: 7, annotations: { lastModified: "2026-02-30T00:00:00Z" } },
];

const namesOf = (definitions) => definitions.map(({ name }) => name).sort();
const entries = (definitions, entry) => Object.fromEntries(definitions.map(({ name }) => [name, entry]));

const gateway = await startGateway(
  { ...entries(TOOLS, { effect: "read", scopes: [], checks: [] }), ...entries(DENIED, { deny: "Broken." }) },
  {
    lock: {
      version: 1,
      upstreams: { up: { tools: [...TOOLS, ...DENIED], prompts: PROMPTS, resourceTemplates: TEMPLATES } },
    },
    edit({ upstreams, clients }) {
      Object.assign(upstreams.up, {
        prompts: entries(PROMPTS, { scopes: [] }),
        resources: { "docs://*": { scopes: [] } },
      });
      Object.assign(clients.bot, { prompts: namesOf(PROMPTS), resources: ["docs://*"] });
    },
  },
);
gateway.upstream.tools = [...TOOLS, ...DENIED];
gateway.upstream.on["tools/call"] = ({ answer }) => answer(RESULT);

describe.each(ERAS)("a %s client", (era) => {
  const connect = () => connectSdkClient(gateway.url, { era, token: KEY });

  test("lists every tool, with each output schema that can be used, and calls it", async () => {
    const client = await connect();
    const { tools } = await client.listTools();
    expect(namesOf(tools)).toEqual(namesOf(TOOLS));
    const described = tools.filter(({ name, outputSchema }) => outputSchema && name !== "list_output");
    expect(namesOf(described)).toEqual(Object.keys(USABLE_OUTPUT).sort());
    // A client would check the second tool's results against the first one's schema.
    expect(JSON.stringify(described)).not.toContain("urn:same");
    for (const { name } of TOOLS.filter((tool) => tool.name !== "list_output")) {
      expect(await client.callTool({ name, arguments: {} }), name).toMatchObject(RESULT);
    }
  });

  test("keeps the sound parts of a definition", async () => {
    const { tools } = await (await connect()).listTools();
    expect(tools.find(({ name }) => name === "wrong_icons").icons).toEqual([
      { src: "https://example.com/a.png", sizes: ["48x48"] },
    ]);
  });

  test("lists every prompt and template", async () => {
    const client = await connect();
    const { prompts } = await client.listPrompts();
    expect(prompts).toEqual([
      { name: "by_name", arguments: [{ name: "topic", required: true }] },
      { name: "nameless", arguments: [{ name: "topic" }] },
      { name: "no_list" },
      { name: "texts" },
    ]);
    const { resourceTemplates } = await client.listResourceTemplates();
    expect(namesOf(resourceTemplates)).toEqual(["docs://a/{id}", "docs://b/{id}"]);
  });
});

test("a tool with no input schema takes no arguments", async () => {
  expect((await gateway.call("no_input", { a: 1 })).reason).toBe("invalid_arguments");
});

test("the tools that lose something, or cannot be allowed, have problems", () => {
  const lossy = [
    "no_input",
    "null_members",
    "wrong_texts",
    "wrong_annotations",
    "annotations_list",
    "wrong_icons",
    "icons_map",
  ];
  expect(namesOf([...TOOLS, ...DENIED].filter((tool) => problemsOf(tool).length > 0))).toEqual(
    [...Object.keys(BROKEN_OUTPUT), ...namesOf(DENIED), ...lossy].sort(),
  );
});
