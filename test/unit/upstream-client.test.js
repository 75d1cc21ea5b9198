import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openClient } from "../../runtime/upstream/client.ts";
import { event, oddServer, on } from "../support/odd-server.js";
import { isRunning } from "../support/operating.js";
import { standInUpstream } from "../support/peers.js";
import { MODERN } from "../support/raw-client.js";
import { ROOT, workspace } from "../support/workspace.js";

const noisy = (env) => ({ command: [process.execPath, join(ROOT, "test/support/noisy-server.js")], env });

async function open(target, options) {
  const client = await openClient({ target, env: {}, timeoutMs: 30_000, maxBytes: 50_000, log() {}, ...options });
  onTestFinished(client.close);
  return client;
}

test.each([
  ["both eras", { ERAS: "legacy modern" }, {}, MODERN],
  ["both eras, and was pinned as legacy", { ERAS: "legacy modern" }, { pinned: "2025-06-18" }, "2025-06-18"],
  ["only the new era, and was pinned as legacy", { ERAS: "modern" }, { pinned: "2025-06-18" }, MODERN],
  ["only the old era, and was pinned as modern", { ON_PROBE: "exits" }, { pinned: MODERN }, "2025-06-18"],
  ["both eras, and starts too slowly for the probe", { ERAS: "legacy modern", START_MS: "1700" }, {}, MODERN],
])("the revision of a process that speaks %s", async (_, env, options, revision) => {
  const client = await open(noisy(env), options);
  expect(client).toMatchObject({ revision, capabilities: { tools: {} } });
  expect((await client.ask("tools/list")).result.tools).toHaveLength(1);
});

test("a stated revision is the only one that is offered", async () => {
  await expect(open(noisy({}), { protocol: MODERN })).rejects.toThrow("refused server/discover");
});

test("a failure says how the process ended, after its last words", async () => {
  const lines = [];
  const opening = open(noisy({ BROKEN_WHILE: ROOT }), { log: (line) => lines.push(line) });
  await expect(opening).rejects.toThrow("ended with status 3");
  expect(lines.at(-1)).toBe("no licence");
});

test("a line past the limit fails the request, and closing ends the process", async () => {
  const space = workspace();
  const client = await open(noisy({ STARTS: space.path("starts") }));
  await expect(client.ask("tools/call", { arguments: { output: "LONG" } })).rejects.toThrow("larger than 50000 bytes");
  await client.close();
  expect(isRunning(Number(space.read("starts")))).toBe(false);
});

test("closing ends the session", async () => {
  const upstream = await standInUpstream({ era: "legacy" });
  const client = await open({ url: new URL(upstream.url) });
  expect([client.serverInfo.name, upstream.sessions.size]).toEqual(["stand-in", 1]);
  await client.close();
  expect(upstream.sessions.size).toBe(0);
});

test("a server that asks for the roots while it lists is told of none", async () => {
  let finish;
  const list = on("tools/list", ({ stream, reply }) => {
    const response = stream();
    response.write(event({ jsonrpc: "2.0", id: "r", method: "roots/list" }));
    finish = ({ result }) => response.end(event({ ...reply, result }));
  });
  const server = await oddServer((exchange) =>
    exchange.message.id === "r" ? void finish(exchange.message) : list(exchange),
  );
  const client = await open({ url: new URL(server.url) }, { capabilities: { roots: {} } });
  expect((await client.ask("tools/list")).result).toEqual({ roots: [] });
});
