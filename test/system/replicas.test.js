import { beforeAll, describe, expect, test } from "vitest";
import { eventually, launch, startPackage, tool } from "../support/gateway.js";
import { ACTING, act, get, hangUpSignal, holdCalls, MOODY, unreadiness, untilEnded } from "../support/operating.js";
import { startRedis } from "../support/redis.js";

const SECRET = "one secret between the replicas";
const TOOLS = {
  read: tool(),
  rare: tool({}, { rate_limit: "5/1h" }),
  erase: tool({}, { effect: "destructive", confirm: "Erase?" }),
};
const ASKABLE = { elicitation: {} };
const YES = { action: "accept", content: { confirm: true } };

let redis;
let a;
let b;

const replica = (env) =>
  launch(["gateway/dist/main.js", "--listen", "127.0.0.1:0"], {
    cwd: a.space.dir,
    env: { GATEWRIGHT_SECRET: SECRET, GATEWRIGHT_REDIS: redis.url, ...env },
  });

beforeAll(async () => {
  redis = await startRedis();
  const edit = ({ gateway, upstreams, clients }) => {
    gateway.limits = { sessions: 3 };
    upstreams.local = { command: MOODY, prefix: "", tools: ACTING };
    upstreams.up.resources = { "file:///*": { scopes: ["read"], checks: [] } };
    Object.assign(clients.app, { tools: [...clients.app.tools, "act"], resources: ["file:///*"] });
  };
  const flags = ["--audit", "audit.jsonl", "--redis", redis.url];
  a = await startPackage(TOOLS, { era: "legacy", edit, flags, env: { GATEWRIGHT_SECRET: SECRET } });
  b = await replica();
});

let users = 0;
const newUser = () => a.token({ sub: `person-${++users}` });
const either = (index) => (index % 2 ? a : b);
const tenTimes = (make) => Promise.all(Array.from({ length: 10 }, (_, index) => make(either(index))));
const servedOf = (replies) => replies.filter(({ content }) => content === "{}").length;

/** One session, as it is reached through each of two replicas. */
async function sharedSession(options, first = a) {
  const as = await newUser();
  const here = await first.session({ as, ...options });
  return [here, b.resume(here.id, as)];
}

async function askOnA() {
  const options = { as: await newUser(), capabilities: ASKABLE };
  const { requestState } = (await a.call("erase", {}, options)).result;
  return (g) => g.call("erase", {}, { ...options, params: { requestState, inputResponses: { confirm: YES } } });
}

describe("two replicas", () => {
  test("take a confirmation once, on either", async () => {
    const confirm = await askOnA();
    expect(servedOf([await confirm(b)])).toBe(1);
    expect((await confirm(a)).result.resultType).toBe("input_required");
    expect(servedOf(await tenTimes(await askOnA()))).toBe(1);
  });

  test("hold a rate between them", async () => {
    const as = await newUser();
    expect(servedOf(await tenTimes((g) => g.call("rare", {}, { as })))).toBe(5);
  });

  test("serve more sessions than they keep, and end each for both", async () => {
    const as = await newUser();
    const ids = (await tenTimes((g) => g.session({ as }))).map(({ id }) => id);
    const statuses = (g) => Promise.all(ids.map(async (id) => (await g.resume(id, as).rpc("ping")).status));
    expect([...(await statuses(a)), ...(await statuses(b))]).toEqual(Array(20).fill(200));
    await Promise.all(ids.map((id, index) => either(index).resume(id, as).end()));
    expect([...(await statuses(a)), ...(await statuses(b))]).toEqual(Array(20).fill(404));
  });

  test("lose no session with one of them, and keep it from other callers", async () => {
    const doomed = await replica();
    const [, onB] = await sharedSession({}, doomed);
    doomed.child.kill("SIGKILL");
    await doomed.exited;
    expect((await onB.call("read", {})).content).toBe("{}");
    expect((await onB.call("read", {}, { as: await newUser() })).status).toBe(404);
  });

  test("hand a legacy client's answer to the one that asked", async () => {
    const [onA, onB] = await sharedSession({ capabilities: ASKABLE });
    const call = await onA.call("erase", {}, { stream: true });
    const { id } = await eventually(() => call.messages[0] ?? Promise.reject(new Error("no question yet")));
    await onB.post({ id, result: YES });
    expect((await call.ended).content).toBe("{}");
  });

  test("pass on no answer to a question that was not asked", async () => {
    const published = async () => /cmdstat_publish:calls=(\d+)/.exec(await redis.command("INFO", "commandstats"))?.[1];
    const [, onB] = await sharedSession();
    const before = await published();
    const large = "x".repeat(100_000);
    await onB.post({ id: "unasked", result: { large } });
    await onB.post({ method: "notifications/cancelled", params: { requestId: large } });
    await onB.rpc("resources/unsubscribe", { uri: large });
    expect(await published()).toBe(before);
  });

  test("hand over a cancellation", async () => {
    const [onA, onB] = await sharedSession();
    const held = holdCalls(a.upstream);
    const call = onA.call("read", {}, { id: "slow" });
    await held.until(1);
    delete a.upstream.on["tools/call"];
    await onB.post({ method: "notifications/cancelled", params: { requestId: "slow" } });
    expect((await call).messages).toEqual([]);
  });

  test("each run their own process, and end it and the stream with the session", async () => {
    const [onA, onB] = await sharedSession();
    const stream = await onA.listen();
    const pids = [(await act(onA, "whoami")).pid, (await act(onB, "whoami")).pid];
    expect(pids[0]).not.toBe(pids[1]);
    await onB.end();
    await Promise.all([stream.ended, untilEnded(...pids)]);
    expect((await onA.rpc("ping")).status).toBe(404);
  });

  test("share nothing with a gateway that has another secret", async () => {
    const stranger = await replica({ GATEWRIGHT_SECRET: `not the ${SECRET}` });
    const as = await newUser();
    const { id } = await a.session({ as });
    await tenTimes((g) => g.call("rare", {}, { as }));
    expect((await stranger.resume(id, as).rpc("ping")).status).toBe(404);
    expect((await stranger.call("rare", {}, { as })).content).toBe("{}");
  });

  test("leave only keys that expire and name nobody", async () => {
    const keys = await redis.command("KEYS", "*");
    expect(keys.length).toBeGreaterThan(10);
    expect(keys.filter((key) => !/^gatewright:\w+:[0-9a-f]{64}$/.test(key))).toEqual([]);
    expect(await Promise.all(keys.map((key) => redis.command("PTTL", key)))).not.toContain(-1);
  });
});

describe("while Redis is", () => {
  const untilReady = (reasons, gateways = [a, b]) =>
    eventually(async () => {
      for (const { url } of gateways) expect(await unreadiness(url)).toEqual(reasons);
    });

  test.each([
    ["down", () => redis.stop(), () => redis.start()],
    ["frozen", () => redis.signal("SIGSTOP"), () => redis.signal("SIGCONT")],
    [
      "full",
      () => redis.command("CONFIG", "SET", "maxmemory", 1),
      () => redis.command("CONFIG", "SET", "maxmemory", 0),
    ],
  ])("%s, calls are refused, and service then resumes with all that was stored", async (state, fail, mend) => {
    const [onA, onB] = await sharedSession();
    const [stream, confirm] = [await onA.listen(), await askOnA()];
    const forwarded = a.upstream.calls().length;
    await fail();
    // A confirmation's second round only deletes its ticket, which a full Redis still does.
    const confirming = state === "full" ? [] : [confirm(b)];
    for (const { status, reason } of await Promise.all([a.call("read", {}), onB.call("read", {}), ...confirming]))
      expect([status, reason]).toEqual([503, "store_unavailable"]);
    expect((await a.session()).opened.status).toBe(503);
    await untilReady(["store_unavailable"]);
    expect([(await get(a.url, "/healthz")).status, a.upstream.calls().length]).toEqual([200, forwarded]);
    expect(a.records().at(-1)).toMatchObject({ decision: "deny", reason: "store_unavailable" });

    await mend();
    await untilReady([]);
    expect(servedOf([await onB.call("read", {}), await confirm(b)])).toBe(2);
    await onB.end();
    await stream.ended;
  });

  test("down, a gateway starts and becomes ready later", async () => {
    await redis.stop();
    const late = await replica();
    expect(await unreadiness(late.url)).toEqual(["store_unavailable"]);
    await redis.start();
    await untilReady([], [a, b, late]);
    expect((await late.call("read", {})).content).toBe("{}");
  });

  test("refusing the password, the log says so and shows no password", async () => {
    const { output } = await replica({ GATEWRIGHT_REDIS: redis.url.replace(redis.password, "mistyped") });
    expect(output.stderr).toContain("WRONGPASS");
    expect(output.stderr + a.output.stderr).not.toMatch(new RegExp(`mistyped|${redis.password}`));
  });
});

test("a subscription made on one replica is decided on the other by that one's policy of today", async () => {
  a.upstream.on["resources/subscribe"] = ({ answer }) => answer({});
  const [onA, onB] = await sharedSession();
  await onA.listen();
  const decidedOnA = (uri) => eventually(() => a.records().find(({ name }) => name === uri).decision);
  await onB.rpc("resources/subscribe", { uri: "file:///before" });
  expect(await decidedOnA("file:///before")).toBe("allow");
  await a.generate(({ clients }) => delete clients.app.resources);
  await hangUpSignal(a);
  await onB.rpc("resources/subscribe", { uri: "file:///after" });
  expect(await decidedOnA("file:///after")).toBe("deny");
});
