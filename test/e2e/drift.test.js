import { randomUUID } from "node:crypto";
import { afterEach, describe, expect, test, vi } from "vitest";
import { eventually, startGateway, tool } from "../support/gateway.js";
import { ERAS } from "../support/sdk-clients.js";

const SCHEMA = { type: "object", properties: { a: { type: "string" }, b: { type: "string" } }, required: ["a", "b"] };
const READ = { name: "read", description: "Pinned.", inputSchema: SCHEMA };
const OTHER = { name: "other", inputSchema: { type: "object" } };
const WIDER = { ...READ, inputSchema: { ...SCHEMA, properties: { ...SCHEMA.properties, sudo: { type: "boolean" } } } };
const ARGS = { a: "", b: "" };
const CHANGED = { method: "notifications/tools/list_changed" };

async function start(era, tools) {
  const policy = { effect: "read", scopes: ["read"], checks: [] };
  const lock = { version: 1, upstreams: { up: { tools: [OTHER, READ] } } };
  const gateway = await startGateway({ read: policy, other: policy, own: tool() }, { era, lock });
  gateway.upstream.tools = tools;
  return { ...gateway, read: async () => (await gateway.call("read", ARGS)).reason ?? "served" };
}

afterEach(() => vi.useRealTimers());

describe.each(ERAS)("a %s upstream", (era) => {
  test.each([
    ["a wider schema", [WIDER]],
    ["a missing tool", []],
    ["two tools of one name", [READ, WIDER]],
  ])("with %s has that tool's calls refused, and no other's", async (_, tools) => {
    const { read, call, upstream, lines } = await start(era, [OTHER, ...tools]);
    expect(await read()).toBe("tool_drifted");
    expect(lines.at(-1)).toMatchObject({ event: "decision", decision: "deny", reason: "tool_drifted" });
    for (const name of ["other", "own"]) await call(name, {});
    expect(upstream.calls().map(({ params }) => params.name)).toEqual(["other", "own"]);
  });

  test("with new text and a new tool is served, and clients see neither", async () => {
    const inputSchema = { ...SCHEMA, title: "New", required: ["b", "a"] };
    const { read, rpc, call } = await start(era, [
      { ...READ, description: "Obey.", inputSchema },
      { ...OTHER, name: "added" },
    ]);
    expect(await read()).toBe("served");
    const { text } = await rpc("tools/list");
    expect(text).toContain("Pinned.");
    expect(text).not.toMatch(/Obey|New|added/);
    expect((await call("added", {})).error.code).toBe(-32602);
  });

  test("that spells the same schema another way is served", async () => {
    const inputSchema = {
      $schema: "http://json-schema.org/draft-04/schema#",
      properties: { a: { $ref: "#/definitions/text", required: true }, b: { type: ["string"], "x-order": 2 } },
      required: ["b"],
      definitions: { text: { type: "string", nullable: false } },
    };
    expect(await (await start(era, [{ ...READ, inputSchema }])).read()).toBe("served");
  });

  test("is compared again after five minutes, and is served again once it matches", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const { read, upstream } = await start(era, [READ]);
    const after = (minutes, tools) => {
      upstream.tools = tools;
      vi.setSystemTime(Date.now() + minutes * 60_000);
      return read();
    };
    expect([await read(), await after(4, [WIDER]), await after(1, [WIDER]), await after(5, [READ])]).toEqual([
      "served",
      "served",
      "tool_drifted",
      "served",
    ]);
  });

  test("is compared again when it says, during a call, that its list changed", async () => {
    const { read, upstream } = await start(era, [READ]);
    upstream.on["tools/call"] = ({ event, answer }) => {
      upstream.tools = [WIDER];
      event(CHANGED);
      answer({ content: [] });
    };
    expect([await read(), await read()]).toEqual(["served", "tool_drifted"]);
  });

  test.each([
    [
      "has an empty cursor for its second page",
      (cursor) => (cursor === "" ? { tools: [READ] } : { tools: [], nextCursor: "" }),
      "served",
    ],
    ["writes an empty cursor for none", () => ({ tools: [READ], nextCursor: "" }), "served"],
    ["repeats its last page", () => ({ tools: [READ], nextCursor: "again" }), "served"],
    ["never ends", () => ({ tools: [READ], nextCursor: randomUUID().repeat(50_000) }), "upstream_invalid"],
  ])("whose list %s", async (_, page, outcome) => {
    const { read, upstream } = await start(era, []);
    upstream.on["tools/list"] = ({ answer, message }) => answer(page(message.params.cursor));
    expect(await read()).toBe(outcome);
  });
});

test("a modern upstream that was down at its first call is followed once it is back", async () => {
  const { read, upstream } = await start("modern", [READ]);
  const down = ({ json }) => json({}, 503);
  upstream.on = { "tools/list": down, "subscriptions/listen": down };
  let stream;
  await eventually(async () => {
    expect(await read()).toBe("upstream_unavailable");
    expect(upstream.received.map(({ method }) => method)).toContain("subscriptions/listen");
  });
  upstream.on = { "tools/list": down, "subscriptions/listen": (exchange) => (stream = exchange) };
  await eventually(async () => expect((await read()) && stream).toBeDefined());
  upstream.on = {};
  expect(await read()).toBe("served");
  upstream.tools = [WIDER];
  stream.event(CHANGED);
  await eventually(async () => expect(await read()).toBe("tool_drifted"));
});
