// Older clients that bend the protocol in ways that change no decision.
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, OWN_TENANT, startGateway, tool } from "../support/gateway.js";
import { holdCalls } from "../support/operating.js";
import { LEGACY, MODERN } from "../support/raw-client.js";

const TOOLS = {
  read: tool({ tenant: "string" }, { checks: [OWN_TENANT] }),
  plain: tool(),
  erase: tool({}, { effect: "destructive", confirm: "Erase?" }),
};
const ACME = { tenant: "acme" };
const YES = { action: "accept", content: { confirm: true } };
const [SESSION, VERSION] = ["mcp-session-id", "mcp-protocol-version"];

let gateway;
beforeAll(async () => {
  const edit = ({ upstreams, clients }) => {
    upstreams.up.resources = { "file:///open/*": { scopes: ["read"], checks: [] } };
    clients.bot.resources = ["file:///open/*"];
  };
  gateway = await startGateway(TOOLS, { era: "legacy", edit });
});

/** Asks for a confirmation, and gives the open call and the question's id. */
async function asking(capabilities = { elicitation: {} }) {
  const session = await gateway.session({ capabilities });
  const call = await session.call("erase", {}, { id: "asking", stream: true });
  await eventually(() => expect(call.messages[0]?.method).toBe("elicitation/create"));
  return { session, call, id: call.messages[0].id };
}

test.each([
  ["no session id", () => ({ [SESSION]: undefined })],
  ["no session id and a revision", () => ({ [SESSION]: undefined, [VERSION]: LEGACY })],
  ...["", "null", "undefined", "None"].map((text) => [`the session id "${text}"`, () => ({ [SESSION]: text })]),
  ["its session id twice", (id) => ({ [SESSION]: [id, id] })],
  ["its session id joined to itself", (id) => ({ [SESSION]: `${id}, ${id}` })],
  ["an empty revision", () => ({ [VERSION]: "" })],
  ["its revision twice", () => ({ [VERSION]: [LEGACY, LEGACY] })],
  ["two older revisions", () => ({ [VERSION]: `${LEGACY}, 2025-06-18` })],
  ["another revision than was agreed", () => ({ [VERSION]: "2024-11-05" })],
  ...["application/json", "text/event-stream", "*/*", "", undefined].map((accept) => [
    `Accept ${JSON.stringify(accept)}`,
    () => ({ accept }),
  ]),
  ["a charset", () => ({ "content-type": 'Application/JSON; charset="UTF-8"' })],
  ["its Content-Type twice", () => ({ "content-type": ["application/json", "application/json"] })],
  ["its Content-Type joined to itself", () => ({ "content-type": "application/json, application/json" })],
])("a call with %s is decided as any other", async (_, headersFor) => {
  const session = await gateway.session();
  const options = { headers: headersFor(session.id) };
  expect((await session.call("read", ACME, options)).content).toBe(JSON.stringify(ACME));
  expect((await session.call("read", { tenant: "globex" }, options)).reason).toBe("check_failed");
});

test.each([
  { params: null },
  { params: [] },
  { params: { _meta: null, cursor: null } },
  { params: { _meta: [], cursor: "" } },
  { params: { _meta: { progressToken: null } } },
  { result: null, error: null },
])("a list with %j is served", async (members) => {
  const { result } = await (await gateway.session()).post({ id: 1, method: "tools/list", ...members });
  expect(result.tools).toHaveLength(3);
});

test.each([[null], [undefined], [[]], [""]])("a call with arguments: %j has none", async (args) => {
  expect((await (await gateway.session()).call("plain", args)).content).toBe("{}");
});

test("a body may start with a byte order mark", async () => {
  const edit = (body) => `\ufeff${body}`;
  expect((await (await gateway.session()).call("read", ACME, { edit })).content).toBe(JSON.stringify(ACME));
});

test.each([
  [{ method: "notifications/initialized", id: null }, 202],
  [{ method: "notifications/initialized", params: null }, 202],
  [{ method: "notifications/initialized", params: [] }, 202],
  [{ method: "initialized" }, 202],
  [{ method: "notifications/cancelled" }, 202],
  [{ id: null, error: { code: -32700, message: "Parse error" } }, 202],
  [{ method: "notifications/initialized", id: 7 }, 200, {}],
])("%j is accepted, with or without a session", async (message, status, result) => {
  for (const reply of [await gateway.post(message), await (await gateway.session()).post(message)])
    expect([reply.status, reply.result]).toEqual([status, result]);
});

describe("initialize", () => {
  const initialize = (headers, params = { protocolVersion: LEGACY }) =>
    gateway.post({ id: 1, method: "initialize", params }, { headers });

  test("opens a new session whatever id it carries, and leaves that one as it is", async () => {
    const [live, ended] = [await gateway.session(), await gateway.session()];
    const others = await gateway.session({ as: await gateway.token() });
    await ended.end();
    for (const id of [live.id, ended.id, others.id, "made-up", ["one", "another"]]) {
      const given = (await initialize({ [SESSION]: id })).headers[SESSION];
      expect(given).not.toBe(id);
      expect((await gateway.resume(given).rpc("ping")).result).toEqual({});
    }
    const statuses = await Promise.all([live, ended, others].map(async ({ rpc }) => (await rpc("ping")).status));
    expect(statuses).toEqual([200, 404, 200]);
  });

  test("settles on a known revision when it has no params, or an unknown revision in its header", async () => {
    const replies = [
      await initialize({}, null),
      await initialize({ [VERSION]: "2026-05-11" }, { protocolVersion: "2026-05-11" }),
    ];
    expect(replies.map(({ result }) => result?.protocolVersion)).toEqual([LEGACY, LEGACY]);
    expect((await initialize({ [VERSION]: MODERN })).status).toBe(400);
  });

  test("takes a capability written as an empty list", async () => {
    const { session, call, id } = await asking({ elicitation: [] });
    await session.post({ id, result: YES });
    expect((await call.ended).content).toBe("{}");
  });
});

test.each([
  [{ result: YES, error: null, method: null }, undefined],
  [{ result: null, error: { code: -1, message: "No." } }, "confirmation_declined"],
  [{ result: null }, "confirmation_declined"],
  [{ result: [] }, "confirmation_declined"],
])("the answer %j to a confirmation gives %s", async (answer, reason) => {
  const { session, call, id } = await asking();
  expect((await session.post({ id, ...answer })).status).toBe(202);
  expect((await call.ended).reason).toBe(reason);
});

describe("a request with no session", () => {
  const alone = (id) => gateway.resume(id);

  test("is never asked, whatever its caller has declared elsewhere", async () => {
    await gateway.session({ capabilities: { elicitation: {} } });
    expect((await alone().call("erase", {})).reason).toBe("confirmation_unsupported");
  });

  test("neither answers nor cancels a session's call", async () => {
    const { session, call, id } = await asking();
    expect((await alone().post({ id, result: YES })).status).toBe(202);
    await alone().post({ method: "notifications/cancelled", params: { requestId: "asking" } });
    await session.post({ id, result: { action: "decline" } });
    expect((await call.ended).reason).toBe("confirmation_declined");
  });

  test("does not cancel another that has none, and cancels its own by hanging up", async () => {
    const { on } = gateway.upstream;
    const held = holdCalls(gateway.upstream);
    const call = alone().call("plain", {}, { id: 1 });
    await held.until(1);
    await alone().post({ method: "notifications/cancelled", params: { requestId: 1 } });
    held[0]();
    expect((await call).content).toBe("late");
    on["tools/call"] = ({ message: { params }, event }) => {
      const notify = (method, sent) => event({ method, params: sent });
      notify("notifications/message", { level: "error", data: "about anything" });
      notify("notifications/progress", { progressToken: params._meta.progressToken, progress: 1 });
    };
    const left = await alone().call("plain", {}, { params: { _meta: { progressToken: "p" } }, stream: true });
    await eventually(() => expect(left.messages.map(({ method }) => method)).toEqual(["notifications/progress"]));
    left.hangUp();
    await eventually(() => expect(gateway.upstream.received.at(-1).method).toBe("notifications/cancelled"));
    delete on["tools/call"];
  });

  test.each([undefined, "", "null"])("opens no stream and ends nothing, with the header %j", async (id) => {
    const replies = await Promise.all([alone(id).listen(), alone(id).end()]);
    expect(replies.map(({ status }) => status)).toEqual([405, 405]);
  });

  test("may set a level and subscribe, and leaves nothing behind", async () => {
    const { on } = gateway.upstream;
    const left = [];
    on["resources/subscribe"] = ({ answer }) => answer({});
    on["resources/unsubscribe"] = ({ message, answer }) => left.push(message.params.uri) && answer({});
    expect((await alone().rpc("logging/setLevel", { level: "info" })).result).toEqual({});
    expect((await alone().rpc("resources/subscribe", { uri: "file:///secret" })).error.code).toBe(-32602);
    expect((await alone().rpc("resources/subscribe", { uri: "file:///open/a" })).result).toEqual({});
    await eventually(() => expect(left).toEqual(["file:///open/a"]));
  });
});
