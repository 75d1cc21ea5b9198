import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { advanceClock } from "../support/clock.js";
import { eventually, startGateway, tool } from "../support/gateway.js";
import { holdCalls } from "../support/operating.js";

const TOOLS = { read: tool(), erase: tool({}, { effect: "destructive", confirm: "Erase?" }) };
const ASKABLE = { capabilities: { elicitation: {} } };
const YES = { action: "accept", content: { confirm: true } };
const MINUTE = 60_000;

const start = (settings = {}, secret = "one secret between the replicas") =>
  startGateway(TOOLS, {
    era: "legacy",
    env: { GATEWRIGHT_SECRET: secret },
    edit({ gateway, upstreams, clients }) {
      Object.assign(gateway, settings);
      upstreams.up.resources = { "file:///*": { scopes: ["read"], checks: [] } };
      Object.assign(clients.bot, { resources: ["file:///*"], rate_limit: "100000/1m" });
    },
  });

const statusOf = async (session, options) => (await session.rpc("ping", {}, options)).status;

const firstMessage = (call) => eventually(() => call.messages[0] ?? Promise.reject(new Error("no message yet")));

async function confirmed(session) {
  const call = await session.call("erase", {}, { stream: true });
  await session.post({ id: (await firstMessage(call)).id, result: YES });
  return (await call.ended).content;
}

async function openMany(gateway, count) {
  for (let opened = 0; opened < count; opened++) expect((await gateway.session()).opened.status).toBe(200);
}

describe("past limits.sessions", () => {
  test("the idlest is dropped, and its client carries on with its capabilities", async () => {
    const g = await start({ limits: { sessions: 2 } });
    g.upstream.on["resources/subscribe"] = ({ answer }) => answer({});
    const [used, idle] = [await g.session(), await g.session(ASKABLE)];
    await idle.rpc("resources/subscribe", { uri: "file:///idle" });
    advanceClock(1000);
    await used.rpc("resources/subscribe", { uri: "file:///used" });
    const unsubscribed = [];
    g.upstream.on["resources/unsubscribe"] = ({ message, answer }) =>
      unsubscribed.push(message.params.uri) && answer({});
    await openMany(g, 1);
    await eventually(() => expect(unsubscribed).toEqual(["file:///idle"]));
    expect(await confirmed(idle)).toBe("{}");
  });

  test("no call, question or stream is interrupted", async () => {
    const g = await start({ limits: { sessions: 1 } });
    const [asked, listening, calling] = [await g.session(ASKABLE), await g.session(), await g.session()];
    const held = holdCalls(g.upstream);
    const call = calling.call("read", {});
    await held.until(1);
    delete g.upstream.on["tools/call"];
    const [erasing, stream] = [await asked.call("erase", {}, { stream: true }), await listening.listen()];
    await openMany(g, 5);
    held[0]();
    await asked.post({ id: (await firstMessage(erasing)).id, result: YES });
    expect([(await call).content, (await erasing.ended).content]).toEqual(["late", "{}"]);
    await g.reload();
    await eventually(() => expect(stream.text).toContain("tools/list_changed"));
  });
});

describe("a gateway with no store that has never seen a session", () => {
  test("carries it on for its own caller, and says that the lists may have changed", async () => {
    const first = await start();
    const { id } = await first.session(ASKABLE);
    await first.gateway.close();
    const second = await start();
    const session = second.resume(id);
    expect(await statusOf(session, { as: await second.token() })).toBe(404);
    expect(await confirmed(session)).toBe("{}");
    const stream = await session.listen();
    await eventually(() => expect(stream.text).toContain("tools/list_changed"));
    expect([(await session.end()).status, await statusOf(session)]).toEqual([200, 404]);
  });

  test("gives it no capability that it did not declare, and refuses an id that it did not seal", async () => {
    const [first, second, stranger] = await Promise.all([start(), start(), start({}, "the secret of another gateway")]);
    const { id } = await first.session();
    expect((await second.resume(id).call("erase", {})).reason).toBe("confirmation_unsupported");
    const changed = id.slice(0, 40) + (id[40] === "A" ? "B" : "A") + id.slice(41);
    const sessions = [stranger.resume(id), ...[changed, `${id}=`, id.slice(0, -4)].map((text) => second.resume(text))];
    expect(await Promise.all(sessions.map((session) => statusOf(session)))).toEqual([404, 404, 404, 404]);
  });
});

test("an id is short, visible ASCII, whatever the client declares", async () => {
  const all = { form: {}, url: {}, listChanged: true, context: {}, tools: {}, more: "x".repeat(100_000) };
  const g = await start({ session_max_age: "24d" });
  const { id } = await g.session({ capabilities: { elicitation: all, roots: all, sampling: all, experimental: all } });
  expect(id).toMatch(/^[\w-]{40,255}$/);
});

test("a session that was deleted or timed out stays ended, whatever is opened after it", async () => {
  const g = await start({ limits: { sessions: 2 } });
  const [deleted, idle] = [await g.session(), await g.session()];
  await deleted.end();
  advanceClock(31 * MINUTE);
  await openMany(g, 5);
  expect([await statusOf(deleted), await statusOf(idle), (await deleted.end()).status]).toEqual([404, 404, 404]);
});

describe("session_max_age", () => {
  test("ends a session however busy it is, with its stream, and a reload does not lengthen it", async () => {
    const g = await start({ session_max_age: "40m" });
    const session = await g.session();
    const stream = await session.listen();
    advanceClock(20 * MINUTE);
    expect(await statusOf(session)).toBe(200);
    await g.reload(({ gateway }) => Object.assign(gateway, { session_max_age: "1d" }));
    advanceClock(20 * MINUTE);
    expect([await statusOf(session), await statusOf((await start()).resume(session.id))]).toEqual([404, 404]);
    await stream.ended;
  });

  test("that is shortened holds for the ids already given out", async () => {
    const g = await start();
    const session = await g.session();
    advanceClock(20 * MINUTE);
    await g.reload(({ gateway }) => Object.assign(gateway, { session_max_age: "10m" }));
    expect(await statusOf(session)).toBe(404);
  });
});

describe("subscriptions", () => {
  const subscribing = async () => {
    const g = await start();
    for (const method of ["subscribe", "unsubscribe"])
      g.upstream.on[`resources/${method}`] = ({ answer }) => answer({});
    return g;
  };
  const long = (name) => `file:///${name}/${"x".repeat(8000)}`;
  const FULL = Array.from({ length: 16 }, (_, index) => long(index));
  const subscribe = (session, uri) => session.rpc("resources/subscribe", { uri });

  test("are bounded by the length of their URIs", async () => {
    const g = await subscribing();
    const session = await g.session();
    for (const uri of [...FULL, FULL[0]]) expect((await subscribe(session, uri)).result).toEqual({});
    expect((await subscribe(session, long("more"))).reason).toBe("rate_limited");
    await session.rpc("resources/unsubscribe", { uri: FULL[0] });
    expect((await subscribe(session, long("more"))).result).toEqual({});
    const notifications = { resourceSubscriptions: [...FULL, long("more")] };
    const acknowledged = await firstMessage(await g.rpc("subscriptions/listen", { notifications }, { stream: true }));
    expect(acknowledged.params.notifications.resourceSubscriptions).toHaveLength(FULL.length);
  });

  test("that are stored but not followed count too", async () => {
    const g = await subscribing();
    const session = await g.session();
    for (const uri of FULL) await subscribe(session, uri);
    await g.reload(({ clients }) => Object.assign(clients.bot, { resources: ["file:///more/*"] }));
    await session.listen();
    expect((await subscribe(session, long("more"))).reason).toBe("rate_limited");
  });

  test("hold nothing of the requests that made them", async () => {
    setFlagsFromString("--expose-gc");
    const heapUsed = () => runInNewContext("gc")() ?? process.memoryUsage().heapUsed;
    const session = await (await subscribing()).session();
    await subscribe(session, "file:///first");
    const [padding, before] = ["x".repeat(900_000), heapUsed()];
    for (let index = 0; index < 40; index++)
      expect((await session.rpc("resources/subscribe", { uri: `file:///${index}`, padding })).result).toEqual({});
    expect(heapUsed() - before).toBeLessThan(15 * padding.length);
  });

  test("are decided about once when many streams open together", async () => {
    const g = await subscribing();
    const session = await g.session();
    const uris = Array.from({ length: 100 }, (_, index) => `file:///${index}`);
    await Promise.all(uris.map((uri) => session.rpc("resources/subscribe", { uri })));
    const before = g.records().length;
    await Promise.all(Array.from({ length: 30 }, () => session.listen()));
    const decided = g.records().slice(before);
    expect(new Set(decided.map(({ name }) => name)).size).toBe(100);
    expect(decided.length).toBeLessThan(1500);
  });
});
