// Which era the gateway speaks to an upstream that may speak both.
import { describe, expect, test } from "vitest";
import { eventually, KEY, startGateway, tool } from "../support/gateway.js";
import { serve } from "../support/peers.js";
import { LEGACY, MODERN } from "../support/raw-client.js";
import { scriptedUpstream } from "../support/scripted-upstream.js";
import { connectSdkClient } from "../support/sdk-clients.js";

const SCRIPT = new URL("../conformance/two-era-fixture.js", import.meta.url);
const TOOLS = {
  test_sampling: tool({ prompt: "string" }),
  test_input_required_result_sampling: tool({ prompt: "string" }),
};
const RELEASED_LOCK = { version: 1, upstreams: { up: { protocol: MODERN, tools: [] } } };
const sampling = () => ({ role: "assistant", model: "m", content: { type: "text", text: "Paris" } });

/** Whether the client's answer reaches a tool that asks the older way, and one that asks either way. */
async function reached({ url }, era) {
  const client = await connectSdkClient(url, { era, token: KEY, sampling });
  const outcomes = [];
  for (const name of Object.keys(TOOLS)) {
    const result = await client.callTool({ name, arguments: { prompt: "?" } }).catch(String);
    outcomes.push(JSON.stringify(result).includes("Paris"));
  }
  return outcomes;
}

async function before(server, keys, lock) {
  const upstream = { ...(await scriptedUpstream(server, SCRIPT)), relay: ["sampling"], ...keys };
  return startGateway(TOOLS, { upstream, lock });
}

describe.each(["http", "stdio"])("over %s", (transport) => {
  describe.each([
    ["no lock", undefined],
    ["a lock that pins 2026-07-28", RELEASED_LOCK],
  ])("with %s", (_, lock) => {
    test("a server of both eras can ask an older client the older way, and a modern client the modern way", async () => {
      const gateway = await before({ era: "both", transport }, {}, lock);
      expect(await reached(gateway, "legacy")).toEqual([true, true]);
      expect(await reached(gateway, "modern")).toEqual([false, true]);
    });

    test("a server that is only modern serves an older client", async () => {
      const gateway = await before({ era: "modern", transport }, {}, lock);
      expect(await reached(gateway, "legacy")).toEqual([false, true]);
      expect(gateway.logged.filter(({ message }) => message.includes("initialize"))).toEqual([]);
    });
  });
});

test.each([
  ["keeps no sessions", { era: "sessionless" }, {}],
  ["has its protocol stated", { era: "both" }, { protocol: MODERN }],
  ["is a shared process", { era: "both", transport: "stdio" }, { isolation: "shared" }],
])("a server of both eras that %s is spoken to the modern way", async (_, server, keys) => {
  expect(await reached(await before(server, keys, RELEASED_LOCK), "legacy")).toEqual([false, true]);
});

const relaying = (relay, era) =>
  startGateway({ read: tool() }, { era, edit: ({ upstreams }) => (upstreams.up.relay = relay) });
const sent = ({ upstream }, method) => upstream.received.filter((message) => message.method === method);

test("the handshake is offered only for a client that can be asked, and once to a server that refuses it", async () => {
  const gateway = await relaying(["sampling"]);
  await (await gateway.session({ capabilities: { roots: {} } })).call("read", {});
  expect(sent(gateway, "initialize")).toEqual([]);
  const session = await gateway.session({ capabilities: { sampling: {} } });
  for (let call = 0; call < 3; call++) expect((await session.call("read", {})).content).toBe("{}");
  expect(sent(gateway, "initialize")).toHaveLength(1);
});

test("an outage at the handshake is not taken for a refusal", async () => {
  const gateway = await relaying(["sampling"]);
  const session = await gateway.session({ capabilities: { sampling: {} } });
  gateway.upstream.on.initialize = ({ json }) => json({}, 503);
  await session.call("read", {});
  gateway.upstream.on.initialize = ({ response, answer }) => {
    response.setHeader("mcp-session-id", "s");
    answer({ protocolVersion: LEGACY, capabilities: {} });
  };
  await session.call("read", {});
  expect(gateway.upstream.calls().map(({ headers }) => headers["mcp-protocol-version"])).toEqual([MODERN, LEGACY]);
});

test("with `isolation: shared`, a server of both eras gives each caller's older client a session, and can ask it", async () => {
  const gateway = await before({ era: "both", transport: "http" }, { isolation: "shared" });
  expect(await reached(gateway, "legacy")).toEqual([true, true]);

  const edit = ({ upstreams }) => Object.assign(upstreams.up, { relay: ["sampling"], isolation: "shared" });
  const { upstream, session, token } = await startGateway({ read: tool() }, { edit });
  let sessions = 0;
  upstream.on.initialize = ({ response, answer }) => {
    response.setHeader("mcp-session-id", `s${++sessions}`);
    answer({ protocolVersion: LEGACY, capabilities: {} });
  };
  for (const sub of ["ann", "bob", "ann"])
    await (await session({ as: await token({ sub }), capabilities: { sampling: {} } })).call("read", {});
  expect(upstream.calls().map(({ headers }) => headers["mcp-session-id"])).toEqual(["s1", "s2", "s1"]);
});

test("a flood of changes to the roots is passed on one at a time", async () => {
  const held = [];
  const { url } = await serve(({ body, response, json }) => {
    const { id, method } = JSON.parse(body || "{}");
    if (method === "notifications/roots/list_changed") held.push(response);
    else if (id === undefined) response.writeHead(body ? 202 : 405).end();
    else json({ jsonrpc: "2.0", id, result: { protocolVersion: LEGACY, content: [] } });
  });
  const gateway = await startGateway({ read: tool() }, { upstream: { url, protocol: LEGACY, relay: ["roots"] } });
  const session = await gateway.session({ capabilities: { roots: { listChanged: true } } });
  await session.call("read", {});
  await Promise.all(Array.from({ length: 40 }, () => session.post({ method: "notifications/roots/list_changed" })));
  await eventually(() => {
    for (const response of held) response.end();
    expect(held.length).toBeGreaterThan(1);
  });
  expect(held.length).toBeLessThan(20);
});
