import { beforeAll, expect, test } from "vitest";
import { eventually, OWN_TENANT, startGateway, tool } from "../support/gateway.js";
import { LEGACY, MODERN } from "../support/raw-client.js";

const TOOLS = {
  read: tool({ tenant: "string" }, { checks: [OWN_TENANT] }),
  wide: tool({}, { scopes: ["write"] }),
  mirror: tool({ region: { type: "string", "x-mcp-header": "Region" } }),
};
const ACME = { tenant: "acme" };

let gateway;
beforeAll(async () => {
  gateway = await startGateway(TOOLS);
});

test.each([
  [LEGACY, LEGACY],
  ["2025-06-18", "2025-06-18"],
  ["2025-03-26", "2025-03-26"],
  ["2024-11-05", "2024-11-05"],
  ["2024-10-07", "2024-10-07"],
  ["1.0", LEGACY],
  [null, LEGACY],
  [MODERN, LEGACY],
])("a client that offers %s is served in %s, through the same steps", async (revision, agreed) => {
  const session = await gateway.session({ revision });
  const options = { headers: { "mcp-protocol-version": agreed } };
  expect(session.opened.result).toMatchObject({ protocolVersion: agreed, serverInfo: { name: "test" } });
  expect((await session.post({ method: "notifications/initialized" }, options)).status).toBe(202);
  expect((await session.rpc("ping", {}, options)).result).toEqual({});
  expect((await session.call("read", ACME, options)).result).toEqual({
    content: [{ type: "text", text: '{"tenant":"acme"}' }],
  });
  expect((await session.call("read", { tenant: "globex" }, options)).reason).toBe("check_failed");
});

test.each([
  ["a batch", { edit: (body) => `[${body}]` }, 400, -32600],
  ["a modern revision in the header", { headers: { "mcp-protocol-version": MODERN } }, 400, -32602],
  [
    "a modern revision in _meta",
    { params: { _meta: { "io.modelcontextprotocol/protocolVersion": MODERN } } },
    400,
    -32602,
  ],
  ["an unknown revision", { headers: { "mcp-protocol-version": "2099-01-01" } }, 400, -32022],
  ["a modern revision beside an older one", { headers: { "mcp-protocol-version": [LEGACY, MODERN] } }, 400, -32020],
  ["two sessions", { headers: { "mcp-session-id": ["one", "another"] } }, 400, -32600],
  ["a second media type", { headers: { "content-type": ["application/json", "text/plain"] } }, 415, -32600],
  ["a null id", { edit: (body) => body.replace(/"id":\d+/, '"id":null') }, 400, -32600],
  ["a repeated key", { edit: (body) => body.replace('"params"', '"params":null,"params"') }, 400, -32600],
  ["params in a list", { edit: (body) => body.replace(/"params":(.*)}$/, '"params":[$1]}') }, 400, -32600],
  ["a long id", { id: "x".repeat(1025) }, 400, -32600],
  ["an id with many digits", { edit: (body) => body.replace(/"id":\d+/, `"id":1.${"0".repeat(1025)}`) }, 400, -32600],
  ["a long progress token", { params: { _meta: { progressToken: "x".repeat(1025) } } }, 400, -32600],
  ["an unknown session", { headers: { "mcp-session-id": "made-up" } }, 404, -31000],
  ["no credential", { as: null }, 401, -31000],
  ["another Mcp-Method", { headers: { "mcp-method": "tools/list" } }, 400, -32020],
  ["another Mcp-Name", { headers: { "mcp-name": "read" } }, 400, -32020],
  ["another Mcp-Param", { headers: { "mcp-param-region": "us" } }, 400, -32020],
])("a call with %s is refused", async (_, options, status, code) => {
  const before = gateway.upstream.calls().length;
  const reply = await (await gateway.session()).call("mirror", { region: "eu" }, options);
  expect([reply.status, reply.error.code]).toEqual([status, code]);
  expect(gateway.upstream.calls()).toHaveLength(before);
});

test("a session belongs to its caller, and each request is decided on its own credential", async () => {
  const session = await gateway.session({ as: await gateway.token({ scope: "write" }) });
  expect((await session.call("wide", {})).content).toBe("{}");
  expect((await session.call("wide", {}, { as: await gateway.token({ scope: "read" }) })).status).toBe(403);
  expect((await session.call("read", ACME, { as: await gateway.token() })).content).toBe(JSON.stringify(ACME));
  const as = await gateway.token({ sub: "user-2" });
  const foreign = [session.call("read", ACME, { as }), session.listen({ as }), session.end({ as })];
  expect((await Promise.all(foreign)).map(({ status }) => status)).toEqual([404, 404, 404]);
  expect((await session.end()).status).toBe(200);
  expect((await session.rpc("ping")).status).toBe(404);
});

test("the end of a caller's last session closes its upstream session", async () => {
  const { session, upstream } = await startGateway(TOOLS, { era: "legacy" });
  const [first, second] = [await session(), await session()];
  await first.call("read", ACME);
  const opened = [...upstream.sessions];
  await first.end();
  await second.call("read", ACME);
  expect([...upstream.sessions]).toEqual(opened);
  await second.end();
  await eventually(() => expect(upstream.sessions.size).toBe(0));
});

test("structured content that is no object becomes text, since these clients reject it", async () => {
  const { session, upstream, call } = await startGateway(TOOLS);
  upstream.on["tools/call"] = ({ answer }) => answer({ content: [], structuredContent: [1, 2] });
  expect((await (await session()).call("wide", {})).result).toEqual({ content: [{ type: "text", text: "[1,2]" }] });
  expect((await call("wide", {})).result.structuredContent).toEqual([1, 2]);
});
