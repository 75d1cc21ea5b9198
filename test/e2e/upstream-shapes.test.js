// Answers that are a little out of shape reach the official clients in a shape that they accept.
import { describe, expect, test } from "vitest";
import { KEY, startGateway, tool } from "../support/gateway.js";
import { event, oddServer, on } from "../support/odd-server.js";
import { OPEN } from "../support/scripted-upstream.js";
import { connectSdkClient, ERAS } from "../support/sdk-clients.js";

const text = (text) => ({ type: "text", text });
const URI = "doc://a";

const server = await oddServer();
const { url } = await startGateway(
  { read: tool(), secret: tool({}, { redact: ["people"] }) },
  {
    upstream: { url: server.url, prompts: { greet: OPEN }, resources: { "doc://*": OPEN } },
    lock: { version: 1, upstreams: { up: { tools: [], prompts: [{ name: "greet", arguments: [{ name: "who" }] }] } } },
    edit(catalog) {
      catalog.redactions = { people: { fields: ["ssn"] } };
      Object.assign(catalog.clients.bot, { prompts: ["*"], resources: ["doc://*"] });
    },
  },
);

function answer(method, members) {
  server.quirk = on(method, ({ json, message }) => json({ jsonrpc: "2.0", id: message.id, ...members }));
}

describe.each(ERAS)("the official %s client", async (era) => {
  const client = await connectSdkClient(url, { era, token: KEY });
  const call = (name = "read", options) =>
    client.callTool({ name, arguments: {} }, ...(era === "legacy" ? [undefined, options] : [options]));

  test.each([
    ["error: null", { result: { content: [text("a")] }, error: null }, [text("a")]],
    ["an error that is not set", { result: { content: [text("a")] }, error: { code: 0, message: "" } }, [text("a")]],
    ["result: null", { result: null }, []],
    ["no content", { result: {} }, []],
    ["null members", { result: { content: null, isError: null, structuredContent: null, _meta: null } }, []],
    [
      "null members in a block",
      { result: { content: [{ ...text("a"), annotations: null, _meta: null }] } },
      [text("a")],
    ],
    [
      "null members in long text",
      { result: { content: [{ ...text("a".repeat(2 ** 21)), annotations: null }] } },
      [text("a".repeat(2 ** 21))],
    ],
    [
      "null members further in",
      {
        result: {
          content: [
            {
              type: "resource",
              resource: { uri: URI, text: "a", blob: null, mimeType: null },
              annotations: { priority: null },
            },
          ],
        },
      },
      [{ type: "resource", resource: { uri: URI, text: "a" }, annotations: {} }],
    ],
    ["text for content", { result: { content: "a" } }, [text("a")]],
    ["one block for content", { result: { content: text("a") } }, [text("a")]],
    ["loose blocks", { result: { content: ["a", null, { text: "b" }, text(null)] } }, [text("a"), text("b"), text("")]],
    ["values for text", { result: { content: [text({ a: null }), text(5)] } }, [text('{"a":null}'), text("5")]],
  ])("takes a result with %s", async (_, members, content) => {
    answer("tools/call", members);
    const result = await call();
    expect([result.content, result.isError, result.structuredContent]).toEqual([content, undefined, undefined]);
  });

  test.each([
    ["a flag in quotes", { content: [text("a")], isError: "true" }],
    ["a block of the type error", { content: [{ type: "error", text: "a" }] }],
  ])("sees %s as a tool's error", async (_, result) => {
    answer("tools/call", { result });
    expect(await call()).toMatchObject({ content: [text("a")], isError: true });
  });

  test("gets the nulls that are data", async () => {
    answer("tools/call", { result: { content: [], structuredContent: { a: null, b: [null] } } });
    expect((await call()).structuredContent).toEqual({ a: null, b: [null] });
  });

  test("gets what was put into shape redacted", async () => {
    answer("tools/call", { result: { content: text({ ssn: "123-45" }) } });
    expect((await call("secret")).content).toEqual([text('{"ssn":"[redacted]"}')]);
  });

  test.each([
    ["result: null", { result: null, error: { code: 7, message: "Failed" } }, 7, "Failed"],
    ["no code", { error: { message: "Failed" } }, -32603, "Failed"],
    ["a code in quotes", { error: { code: "-32602", message: "Failed" } }, -32602, "Failed"],
    ["a word for a code", { error: { code: "NOT_FOUND", message: "Failed" } }, -32603, "Failed"],
    ["no message", { error: { code: 7 } }, 7, "no reason"],
    ["only text", { error: "Failed" }, -32603, "Failed"],
  ])("takes an error with %s", async (_, members, code, message) => {
    answer("tools/call", members);
    await expect(call()).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
  });

  test("takes progress with null members", async () => {
    const seen = [];
    let finish;
    server.quirk = on("tools/call", ({ stream, message, reply }) => {
      const params = { progressToken: `${message.id}`, progress: 1, total: null, message: null };
      const progress = { jsonrpc: "2.0", id: null, method: "notifications/progress", params };
      const response = stream();
      response.write(event(progress));
      finish = () => response.end(event(reply));
    });
    await call("read", { onprogress: (progress) => seen.push(progress) && finish() });
    expect(seen).toEqual([{ progress: 1 }]);
  });

  test("takes a loose prompt, read, list and completion", async () => {
    answer("prompts/get", {
      result: {
        description: null,
        messages: [
          { role: "user", content: "a" },
          { role: "user", content: [text("b")] },
        ],
      },
    });
    expect((await client.getPrompt({ name: "greet" })).messages.map(({ content }) => content)).toEqual([
      text("a"),
      text("b"),
    ]);
    answer("resources/read", { result: { contents: { text: "a", blob: null, mimeType: null } } });
    expect((await client.readResource({ uri: URI })).contents).toEqual([{ uri: URI, text: "a" }]);
    answer("resources/list", {
      result: { resources: [null, { uri: URI, size: null, title: null }], nextCursor: null },
    });
    expect((await client.listResources()).resources).toEqual([{ uri: URI, name: URI }]);
    answer("completion/complete", { result: { completion: { values: ["a"], total: null, hasMore: null } } });
    const argument = { name: "who", value: "" };
    expect((await client.complete({ ref: { type: "ref/prompt", name: "greet" }, argument })).completion).toEqual({
      values: ["a"],
    });
  });
});
