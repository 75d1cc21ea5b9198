// One caller's open requests and unread answers hold 256 MiB at most.
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { eventually, KEY, startGateway, tool } from "../support/gateway.js";
import { holdCalls } from "../support/operating.js";
import { halfPosted, halfSent } from "../support/slow-client.js";

const MIB = 1 << 20;

const gateway = await startGateway(
  { read: tool({ large: "boolean" }) },
  { edit: (catalog) => Object.assign(catalog.gateway, { limits: { request: "32MiB" } }) },
);
const LARGE = Buffer.alloc(30 * MIB, "x");

gateway.upstream.on["tools/call"] = ({ message, response, answer }) => {
  if (!message.params.arguments.large) return answer({ content: [] });
  response.write(`{"jsonrpc":"2.0","id":${message.id},"result":{"content":[{"type":"text","text":"`);
  response.write(LARGE);
  response.end('"}]}}');
};

function start(headers) {
  const all = { authorization: `Bearer ${KEY}`, "content-type": "application/json", ...headers };
  return httpRequest(gateway.url, { method: "POST", headers: all, agent: false }).on("error", () => {});
}

test("bodies that are never finished are refused past it, and other callers are served", async () => {
  const statuses = [];
  const unfinished = Array.from({ length: 9 }, () =>
    start().on("response", ({ statusCode }) => statuses.push(statusCode)),
  );
  for (const request of unfinished) request.write(LARGE);
  await eventually(() => expect(statuses).toContain(429));
  expect((await gateway.call("read", { large: true }, { as: await gateway.token() })).content).toHaveLength(30 * MIB);

  for (const request of unfinished) request.destroy();
  await eventually(async () => expect((await gateway.call("read", { large: true })).content?.length).toBe(30 * MIB));
});

test("the answer that passes it loses its connection, and the others stay whole", async () => {
  const { id } = await gateway.session();
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "read", arguments: { large: true } } };
  const unread = [];
  for (let count = 0; count < 9; count++) {
    const answered = once(start({ "mcp-session-id": id }).end(JSON.stringify(call)), "response");
    unread.push(
      await answered.then(
        ([response]) => response.on("error", () => {}),
        () => undefined,
      ),
    );
  }
  const areWhole = [];
  for (const response of unread)
    areWhole.push(
      await text(response).then(
        (body) => body.length > 30 * MIB,
        () => false,
      ),
    );
  expect(areWhole).toEqual([...Array(8).fill(true), false]);
});

test("notifications that are not read count toward it", async () => {
  const other = await startGateway({ read: tool({}) });
  const { buffers } = other.gateway.services;
  const caller = JSON.stringify([null, "bot", "bot"]);
  other.upstream.on["tools/call"] = ({ message, event }) =>
    event({ method: "notifications/progress", params: { ...message.params._meta, progress: 1, message: `${LARGE}` } });
  const slow = await halfSent(other.url, KEY, "tools/call", { name: "read", _meta: { progressToken: 1 } });
  await slow.sendRest();
  const hasRoomFor = (bytes) => buffers.take(caller, bytes) && !buffers.release(caller, bytes);
  expect([hasRoomFor(220 * MIB), hasRoomFor(240 * MIB)]).toEqual([true, false]);
  slow.hangUp();
  await eventually(() => expect(hasRoomFor(256 * MIB)).toBe(true));
});

test("a request counts for as long as its call goes on, though its client has hung up", async () => {
  const other = await startGateway({ read: tool({}) });
  const take = vi.spyOn(other.gateway.services.buffers, "take");
  const release = vi.spyOn(other.gateway.services.buffers, "release");
  const sum = ({ mock }) => mock.calls.reduce((total, [, bytes]) => total + bytes, 0);
  const held = holdCalls(other.upstream);
  const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json", expect: "100-continue" };
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "read", other: "x".repeat(MIB) } };
  const slow = await halfPosted(
    other.url,
    { ...headers, "mcp-session-id": (await other.session()).id },
    JSON.stringify(call),
  );
  slow.sendRest();
  await held.until(1);
  slow.hangUp();
  await other.rpc("tools/list");
  expect(sum(take) - sum(release)).toBeGreaterThan(MIB);
  held[0]();
  await eventually(() => expect(sum(take) - sum(release)).toBe(0));
});
