// The package's process with its default limits, and with a heap far smaller than what is sent at it.
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { eventually, KEY, startGateway, startPackage, tool } from "../support/gateway.js";
import { holdCalls, scrape } from "../support/operating.js";
import { halfSent } from "../support/slow-client.js";

const MIB = 1 << 20;
const MAX_RESIDENT = 400 * MIB;
const TOOLS = { echo: tool({ value: {} }) };
const LISTS = { notifications: { toolsListChanged: true } };

function* repeated(text, times) {
  for (let time = 0; time < times; time++) yield text;
}

const times = (count, make) => Promise.all(Array.from({ length: count }, make));

describe("under a cap on memory", () => {
  let g;
  beforeAll(async () => {
    const env = { NODE_OPTIONS: "--max-old-space-size=96" };
    g = await startPackage(TOOLS, { env, flags: ["--audit", "audit.jsonl", "--admin", "127.0.0.1:0"] });
  });

  const expectBounded = async () =>
    expect((await scrape(g.metrics)).process_resident_memory_bytes).toBeLessThan(MAX_RESIDENT);

  afterEach(async () => {
    await expectBounded();
    delete g.upstream.on["tools/call"];
    expect((await g.call("echo", {})).content).toBe("{}");
  });

  test.each([
    [4 * MIB, 200],
    [4 * MIB + 1, 413],
  ])("a request of %i bytes gets %i", async (size, status) => {
    const options = { edit: (body) => body.padEnd(size), headers: { "transfer-encoding": "chunked" } };
    expect((await g.call("echo", {}, options)).status).toBe(status);
  });

  test.each([
    ["announced", { "content-length": 1024 * MIB }],
    ["unannounced", {}],
  ])("a gigabyte, %s, is refused long before its end", async (_, length) => {
    const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json", ...length };
    const request = httpRequest(g.url, { method: "POST", headers });
    const sending = pipeline(Readable.from(repeated(Buffer.alloc(MIB, " "), 1024)), request).catch(() => {});
    const [{ statusCode }] = await once(request, "response");
    expect([statusCode, request.socket.bytesWritten < 256 * MIB]).toEqual([413, true]);
    request.destroy();
    await sending;
  });

  // The message, its params and its arguments are three levels.
  test.each([
    [64, 200],
    [65, 400],
    [1_000_000, 400],
  ])("a depth of %i gets %i", async (depth, status) => {
    const edit = (body) => body.replace('"value":0', `"value":${"[".repeat(depth - 3)}${"]".repeat(depth - 3)}`);
    expect((await g.call("echo", { value: 0 }, { edit })).status).toBe(status);
  });

  test.each(["application/json", "text/event-stream"])("an endless answer in %s is cut off", async (type) => {
    let sending;
    g.upstream.on["tools/call"] = ({ response }) => {
      response.writeHead(200, { "content-type": type }).write("data: ");
      sending = pipeline(Readable.from(repeated("x".repeat(MIB), 1024)), response).catch(() => "cut off");
    };
    expect([(await g.call("echo", {})).reason, await sending]).toEqual(["upstream_invalid", "cut off"]);
  });

  test("a client that does not read misses notifications, and still gets its answer", async () => {
    const flooded = new Promise((resolve) => {
      g.upstream.on["tools/call"] = async ({ message, response, event, answer }) => {
        const params = { progressToken: message.params._meta.progressToken, message: "x".repeat(MIB / 8) };
        for (let progress = 0; progress < 2000; progress++) {
          event({ method: "notifications/progress", params: { ...params, progress } });
          if (response.writableNeedDrain) await once(response, "drain");
        }
        resolve(() => answer({ content: [{ type: "text", text: "done" }] }));
      };
    });
    const slow = await halfSent(g.url, KEY, "tools/call", { name: "echo", _meta: { progressToken: 1 } });
    const response = await slow.sendRest();
    const answer = await flooded;
    await expectBounded();
    answer();
    const text = Buffer.concat(await response.toArray()).toString();
    expect([text.length < 64 * MIB, text.slice(-200)]).toEqual([true, expect.stringContaining('"done"')]);
  });
});

describe("each caller's", () => {
  const limited = (limits) => startGateway(TOOLS, { edit: ({ gateway }) => Object.assign(gateway, { limits }) });

  test("calls in flight", async () => {
    const g = await limited({ in_flight: 3 });
    const held = holdCalls(g.upstream);
    const calls = [times(3, () => g.call("echo", {})), g.call("echo", {}, { as: await g.token() })];
    await held.until(4);
    expect((await g.call("echo", {})).reason).toBe("rate_limited");
    for (const answer of held) answer();
    await Promise.all(calls);
    delete g.upstream.on["tools/call"];
    expect((await g.call("echo", {})).content).toBe("{}");
  });

  test("streams, of both eras together", async () => {
    const g = await limited({ streams: 2 });
    const listen = (as) => g.rpc("subscriptions/listen", LISTS, { as, stream: true });
    const session = await g.session();
    const streams = [await listen(), await session.listen(), await listen(), await session.listen()];
    expect([...streams, await listen(await g.token())].map(({ status }) => status)).toEqual([200, 200, 429, 429, 200]);
    streams[0].hangUp();
    await eventually(async () => expect((await listen()).status).toBe(200));
  });

  test("requests that are still arriving", async () => {
    const g = await limited({ in_flight: 1, streams: 1 });
    const senders = await times(2 * 1 + 1 + 64, () => halfSent(g.url, KEY, "tools/call", { name: "echo" }));
    expect((await g.call("echo", {})).status).toBe(429);
    expect((await g.call("echo", {}, { as: await g.token() })).content).toBe("{}");
    expect(await senders.pop().finish()).toContain('"text":"{}"');
    for (const sender of senders) sender.hangUp();
    await eventually(async () => expect((await g.call("echo", {})).content).toBe("{}"));
  });
});

describe("rates", () => {
  afterEach(() => vi.useRealTimers());

  const served = async (count, call) => (await times(count, call)).filter(({ content }) => content === "{}").length;

  test("a client's counts each caller apart, over all tools and eras, until its window ends", async () => {
    const edit = ({ clients }) => (clients.app.rate_limit = "5/1m");
    const g = await startGateway({ one: tool(), two: tool() }, { edit });
    const [as, other] = [await g.token(), await g.token({ sub: "user-2" })];
    const session = await g.session({ as: await g.token() });
    expect(await served(3, () => g.call("one", {}, { as }))).toBe(3);
    expect(await served(9, () => session.call("two", {}))).toBe(2);
    expect((await g.call("one", {}, { as })).content).toMatch(/5 calls in 60 s .* Try again in \d+ s/);
    expect(await served(9, () => g.call("one", {}, { as: other }))).toBe(5);
    vi.setSystemTime(Date.now() + 60_000);
    expect(await served(9, () => g.call("one", {}, { as }))).toBe(5);
  });

  test("a tool's leaves other tools and other callers alone", async () => {
    const g = await startGateway({ rare: tool({}, { rate_limit: "2/1h" }), common: tool() });
    const as = await g.token();
    expect(await served(5, () => g.call("rare", {}))).toBe(2);
    expect(await served(5, () => g.call("common", {}))).toBe(5);
    expect(await served(5, () => g.call("rare", {}, { as }))).toBe(2);
  });
});
