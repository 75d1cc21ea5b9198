// The steps of one call: what each refuses, in which order, and what the upstream receives.
import { describe, expect, test } from "vitest";
import { KEY, OWN_TENANT, startGateway, tool } from "../support/gateway.js";
import { send } from "../support/raw-client.js";

const VERSION = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";

const gateway = await startGateway(
  {
    read: tool({ tenant: "string", extra: { type: "object", additionalProperties: true } }, { checks: [OWN_TENANT] }),
    nested: tool(
      { target: { type: "object", properties: { tenant: { type: "string" } }, additionalProperties: true } },
      { checks: [{ arg: "target.tenant", equals: "${caller.tenant}" }] },
    ),
    mirrored: tool({ region: { type: "string", "x-mcp-header": "Region" } }),
    write: tool({ tenant: "string" }, { effect: "write", scopes: ["write"], checks: [OWN_TENANT], confirm: false }),
    withheld: tool(),
    denied: { ...tool(), effect: undefined, scopes: undefined, checks: undefined, deny: "Nobody needs it." },
  },
  {
    edit: ({ gateway, clients }) => {
      gateway.limits = { request: "8KiB", depth: 8 };
      for (const client of Object.values(clients)) client.tools = client.tools.filter((name) => name !== "withheld");
    },
  },
);
const { call, rpc, post, upstream, records } = gateway;

const OWN = { tenant: "acme" };
const read = (options) => call("read", OWN, options);
const withBody = (edit) => read({ edit });
const withHeader = (name, value) => read({ headers: { [name]: value } });
const withMeta = (_meta, headers) => read({ params: { _meta }, headers });
const nest = (levels) => (levels === 0 ? {} : { deeper: nest(levels - 1) });

/** What is sent, then the status, the JSON-RPC code or `tool error`, and the recorded reason. */
const REFUSALS = {
  "a foreign Origin": [() => withHeader("origin", "https://evil.example.org"), 403, -31000, "origin_denied"],
  "a foreign Host": [() => withHeader("host", "evil.example.org"), 403, -31000, "host_denied"],
  "no credential": [() => read({ as: null }), 401, -31000, "unauthenticated"],
  "a wrong key": [() => read({ as: `${KEY}x` }), 401, -31000, "invalid_token"],
  "a form's media type": [() => withHeader("content-type", "text/plain"), 415, -32600, "malformed"],
  "another charset": [() => withHeader("content-type", "application/json; charset=utf-16"), 415, -32600, "malformed"],
  "a compressed body": [() => withHeader("content-encoding", "gzip"), 415, -32600, "malformed"],
  "a large body": [() => call("read", { tenant: "x".repeat(9000) }), 413, -32600, "too_large"],
  "a large body of unstated length": [
    () => call("read", { tenant: "x".repeat(9000) }, { headers: { "transfer-encoding": "chunked" } }),
    413,
    -32600,
    "too_large",
  ],
  "an empty body": [() => withBody(() => ""), 400, -32700, "malformed"],
  "half a message": [() => withBody((text) => text.slice(0, 60)), 400, -32700, "malformed"],
  "two messages": [() => withBody((text) => text + text), 400, -32700, "malformed"],
  "bytes that are not UTF-8": [
    () => withBody((text) => Buffer.from(text.replace("acme", "acm\xe9"), "latin1")),
    400,
    -32700,
    "malformed",
  ],
  "a batch": [() => withBody((text) => `[${text}]`), 400, -32600, "malformed"],
  "a bare value": [() => withBody(() => "null"), 400, -32600, "malformed"],
  "another JSON-RPC version": [() => withBody((text) => text.replace("2.0", "1.0")), 400, -32600, "malformed"],
  "a call without an id": [() => withBody((text) => text.replace(/"id":\d+,/, "")), 400, -32600, "malformed"],
  "a null id": [() => read({ id: null }), 400, -32600, "malformed"],
  "nesting past the depth": [() => call("read", { ...OWN, extra: nest(5) }), 400, -32600, "malformed"],
  "a repeated key": [
    () => withBody((text) => text.replace('"tenant"', '"tenant":"globex","tenant"')),
    400,
    -32600,
    "malformed",
  ],
  "a repeated key in another spelling": [
    () => withBody((text) => text.replace('"tenant"', '"\\u0074enant":"acme","tenant"')),
    400,
    -32600,
    "malformed",
  ],
  "an unknown revision": [
    () => withMeta({ [VERSION]: "2099-01-01" }, { "mcp-protocol-version": "2099-01-01" }),
    400,
    -32022,
    "malformed",
  ],
  "no revision in _meta": [() => withMeta({ [VERSION]: undefined }), 400, -32602, "malformed"],
  "no capabilities": [() => withMeta({ [CAPABILITIES]: undefined }), 400, -32602, "malformed"],
  "no version header": [() => withHeader("mcp-protocol-version", undefined), 400, -32020, "header_mismatch"],
  "a legacy version header": [() => withHeader("mcp-protocol-version", "2025-11-25"), 400, -32020, "header_mismatch"],
  "no Mcp-Method": [() => withHeader("mcp-method", undefined), 400, -32020, "header_mismatch"],
  "another Mcp-Method": [() => withHeader("mcp-method", "tools/list"), 400, -32020, "header_mismatch"],
  "no Mcp-Name": [() => withHeader("mcp-name", undefined), 400, -32020, "header_mismatch"],
  "another Mcp-Name": [() => withHeader("mcp-name", "write"), 400, -32020, "header_mismatch"],
  "Mcp-Name twice": [() => withHeader("mcp-name", ["read", "read"]), 400, -32020, "header_mismatch"],
  "Mcp-Name in loose base64": [() => withHeader("mcp-name", "=?base64?cmVhZA?="), 400, -32020, "header_mismatch"],
  "an unknown method": [() => rpc("tools/purge"), 404, -32601, "unknown_method"],
  "a method named like a built-in": [() => rpc("constructor"), 404, -32601, "unknown_method"],
  "an unknown tool": [() => call("absent", {}), 200, -32602, "no_policy"],
  "a tool named like a built-in": [() => call("__proto__", {}), 200, -32602, "no_policy"],
  "a denied tool": [() => call("denied", {}), 200, -32602, "tool_denied"],
  "a tool that is not granted": [() => call("withheld", {}), 200, -32602, "not_granted"],
  "no Mcp-Param": [() => call("mirrored", { region: "eu" }), 400, -32020, "header_mismatch"],
  "another Mcp-Param": [
    () => call("mirrored", { region: "eu" }, { headers: { "mcp-param-region": "us" } }),
    400,
    -32020,
    "header_mismatch",
  ],
  "an argument of another type": [() => call("read", { tenant: 7 }), 200, "tool error", "invalid_arguments"],
  "an unnamed argument": [() => call("read", { ...OWN, force: true }), 200, "tool error", "invalid_arguments"],
  "arguments that are a list": [() => call("read", ["acme"]), 200, "tool error", "invalid_arguments"],
  "a checked key in another case": [
    () => call("nested", { target: { ...OWN, TENANT: "globex" } }),
    200,
    "tool error",
    "invalid_arguments",
  ],
  "a missing scope": [async () => call("write", OWN, { as: await gateway.token() }), 403, -31000, "insufficient_scope"],
  "another tenant": [() => call("read", { tenant: "globex" }), 200, "tool error", "check_failed"],
};

test.each(Object.entries(REFUSALS))("%s is refused, and the next call is served", async (_, refusal) => {
  const [sendIt, status, code, reason] = refusal;
  const [forwarded, recorded] = [upstream.calls().length, records().length];
  const reply = await sendIt();
  expect([reply.status, reply.result?.isError ? "tool error" : reply.error?.code]).toEqual([status, code]);
  expect(records().slice(recorded)).toMatchObject([{ decision: "deny", reason }]);
  expect(upstream.calls()).toHaveLength(forwarded);
  expect((await read()).content).toBe(JSON.stringify(OWN));
});

test("the first step that refuses answers", async () => {
  const faults = [
    ["origin_denied", { headers: { origin: "https://evil.example.org" } }],
    ["unauthenticated", { as: null }],
    ["malformed", { headers: { "content-type": "text/plain" } }],
    ["header_mismatch", { headers: { "mcp-method": "ping" } }],
    ["invalid_arguments", { args: { force: true } }],
    ["insufficient_scope", { as: await gateway.token() }],
    ["check_failed", { args: { tenant: "globex" } }],
  ];
  let sent = {};
  for (const [reason, { args, headers, ...rest }] of faults.toReversed()) {
    sent = { ...sent, ...rest, args: { ...sent.args, ...args }, headers: { ...sent.headers, ...headers } };
    await call("write", sent.args, sent);
    expect(records().at(-1).reason).toBe(reason);
  }
});

test("a client cannot tell an unknown tool from a withheld one", async () => {
  const answers = [];
  for (const name of ["absent", "denied", "withheld"]) {
    const { text, status } = await call(name, { wrong: true }, { id: 1 });
    answers.push([status, text.replace(name, "NAME").replace(/[0-9a-f-]{36}/, "ID")]);
  }
  expect(answers).toEqual([answers[0], answers[0], answers[0]]);
});

test("a tool error names its record and its rule", async () => {
  const { result } = await call("read", { tenant: "globex" });
  const decision = { id: records().at(-1).id, reason: "check_failed", rule: "own-tenant" };
  expect(result._meta["gatewright/decision"]).toEqual(decision);
});

describe("the upstream's request", () => {
  test("is built afresh", async () => {
    const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    await read({
      id: "client-id",
      headers: { cookie: "client-cookie", "x-user": "client-header", "mcp-param-tenant": "client-param" },
      params: {
        Arguments: { tenant: "client-case" },
        _meta: { traceparent, progressToken: "client-token", a: "client-meta" },
      },
    });
    const { params, headers, body } = upstream.calls().at(-1);
    expect(body + JSON.stringify(headers)).not.toMatch(/client-|bot-key/);
    expect(params).toMatchObject({ name: "read", arguments: OWN, _meta: { traceparent } });
    expect(headers).toMatchObject({ "mcp-method": "tools/call", "mcp-name": "read" });
  });

  test("keeps a member named __proto__ as data", async () => {
    const args = '{"tenant":"acme","extra":{"__proto__":{"admin":true},"big":12345678901234567890}}';
    await withBody((text) => text.replace(JSON.stringify(OWN), args));
    expect(upstream.calls().at(-1).body).toContain(args);
  });
});

test("the endpoint answers with a trailing slash or a query, and nowhere else", async () => {
  const at = (path) => send(new URL(path, gateway.url), { headers: { authorization: `Bearer ${KEY}` } });
  const statuses = await Promise.all(["/mcp", "/mcp/", "/mcp?a=1", "/mcp/x", "/"].map(at));
  expect(statuses.map(({ status }) => status)).toEqual([415, 415, 415, 404, 404]);
});

test("probes need no credential and no allowed Host", async () => {
  for (const path of ["/healthz", "/readyz"]) {
    const { status } = await send(new URL(path, gateway.url), { method: "GET", headers: { host: "10.1.2.3" } });
    expect(status).toBe(200);
  }
});

test("an id keeps its digits", async () => {
  const { text } = await withBody((body) => body.replace(/"id":\d+/, '"id":9007199254740993'));
  expect(text).toContain('"id":9007199254740993,');
});

test("a modern request that has lost its revision is not served as an older one", async () => {
  const forwarded = upstream.calls().length;
  const params = { name: "read", arguments: OWN, _meta: { [CAPABILITIES]: {} } };
  const { status } = await post({ id: 1, method: "tools/call", params });
  expect([status, upstream.calls().length]).toEqual([400, forwarded]);
});

test("a legacy upstream cannot pass its result off as a question", async () => {
  const legacy = await startGateway({ read: tool() }, { era: "legacy" });
  legacy.upstream.on["tools/call"] = ({ answer }) => answer({ content: [], resultType: "input_required" });
  expect((await legacy.call("read", {})).result.resultType).toBe("complete");
  expect((await (await legacy.session()).call("read", {})).result).toEqual({ content: [] });
});
