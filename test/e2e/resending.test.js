// A call is never sent twice, except after an upstream session's 404.
import { describe, expect, test } from "vitest";
import { eventually, startGateway, tool } from "../support/gateway.js";
import { ERAS } from "../support/sdk-clients.js";
import { startSdkServer } from "../support/sdk-servers.js";

const TOOLS = { pay: tool() };

const failures = [
  ...[307, 400, 401, 429, 500, 503].map((status) => [
    `answers ${status}`,
    ({ json }) => json({}, status, { location: "/mcp", "www-authenticate": "Bearer" }),
  ]),
  ["drops the connection", ({ response }) => response.destroy()],
  [
    "ends its stream early",
    ({ event, response }) => {
      event({ method: "notifications/message", params: {} });
      response.end();
    },
  ],
];

describe.each(ERAS)("a %s upstream", (era) => {
  test.each(failures)("that %s got the call once, and serves the next", async (name, fail) => {
    const { call, upstream } = await startGateway(TOOLS, { era });
    await call("pay", {});
    upstream.on["tools/call"] = fail;
    const reply = await call("pay", {});
    expect([reply.status, reply.reason, reply.headers["www-authenticate"]]).toEqual([
      200,
      name === "answers 429" ? "upstream_busy" : "upstream_unavailable",
      undefined,
    ]);
    expect(upstream.calls()).toHaveLength(2);
    upstream.on = {};
    expect((await call("pay", {})).content).toBe("{}");
  });

  test("that does not answer in time is told to stop", async () => {
    const { call, upstream } = await startGateway({ pay: tool({}, { timeout: "500ms" }) }, { era });
    let held;
    upstream.on["tools/call"] = (exchange) => (held = exchange);
    expect((await call("pay", {})).reason).toBe("upstream_timeout");
    const told = era === "legacy" ? [{ params: { requestId: upstream.calls()[0].id } }] : [];
    await eventually(() => {
      expect(held.response.closed).toBe(true);
      expect(upstream.received.filter(({ method }) => method === "notifications/cancelled")).toMatchObject(told);
    });
    expect(upstream.calls()).toHaveLength(1);
  });

  test("that answers every call with 404 gets it again only in a new session, and only once", async () => {
    const { call, upstream } = await startGateway(TOOLS, { era });
    upstream.on["tools/call"] = ({ json }) => json({}, 404);
    expect((await call("pay", {})).reason).toBe("upstream_unavailable");
    expect(upstream.calls()).toHaveLength(era === "legacy" ? 2 : 1);
  });
});

test("a 404 that is about no session is not a reason to send again", async () => {
  const { call, upstream } = await startGateway(TOOLS, {
    edit: ({ upstreams }) => Object.assign(upstreams.up, { protocol: "2025-11-25" }),
  });
  upstream.on.initialize = ({ answer }) => answer({ protocolVersion: "2025-11-25", capabilities: {} });
  upstream.on["tools/call"] = ({ json }) => json({}, 404);
  expect((await call("pay", {})).reason).toBe("upstream_unavailable");
  expect(upstream.calls()).toHaveLength(1);
});

test("an official server that has forgotten its session gets a new one, and each waiting call once", async () => {
  const server = await startSdkServer({ era: "legacy", tools: [] });
  const { call } = await startGateway({ pay: tool({ n: "integer" }) }, { upstream: server.upstream });
  await call("pay", { n: 0 });
  server.sessions.clear();
  const replies = await Promise.all([1, 2, 3].map((n) => call("pay", { n })));
  expect(replies.map(({ content }) => JSON.parse(content).n)).toEqual([1, 2, 3]);
  expect(
    server
      .calls()
      .map(({ params }) => params.arguments.n)
      .sort(),
  ).toEqual([0, 1, 2, 3]);
  expect(server.sessions.size).toBe(1);
});
